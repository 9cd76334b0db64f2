import type { Goal } from "../../engine/authority.ts";
import { createPlan, hasChanges, type Plan } from "../../engine/plan.ts";
import { type PlanReport, reportPlan } from "../../engine/plan-report.ts";
import { type Invocation, invoke } from "../invocation.ts";
import type { PlanningOptions } from "../options.ts";
import { renderPlan } from "../render/plan.ts";
import { renderProblems } from "../render/problems.ts";
import { chosen } from "../targets.ts";

export interface PlanCommandOptions extends PlanningOptions {
  readonly detailedExitcode?: boolean;
  readonly destroy?: boolean;
}

export function plan(options: PlanCommandOptions): Promise<void> {
  return invoke(options, async (invocation) => {
    const { plan, report } = await planAndShow(invocation, options.destroy ? "destroy" : "apply", options);
    if (options.json) invocation.printJson(report);
    if (plan.problems.length > 0) {
      invocation.tell(renderProblems(plan.problems, "error"));
      return 1;
    }
    return options.detailedExitcode && hasChanges(plan) ? 2 : 0;
  });
}

export async function planAndShow(
  invocation: Invocation,
  goal: Goal,
  options: PlanningOptions,
): Promise<{ plan: Plan; report: PlanReport }> {
  const graph = await invocation.load();
  const allowed = {
    goal,
    waived: options.waive,
    mayReplace: chosen(graph, options.allowReplace),
    mayAdopt: chosen(graph, options.adopt),
  };
  const plan = await invocation.phase("reading and checking", (run) => createPlan(graph, allowed, run));
  const report = reportPlan(plan);
  if (!options.json) invocation.print(renderPlan(report));
  if (report.warnings.length > 0) invocation.tell(renderProblems(report.warnings, "warning"));
  return { plan, report };
}
