import type { Goal } from "../../engine/authority.ts";
import { createPlan, hasChanges, type Plan } from "../../engine/plan.ts";
import { mergeReports, type PlanReport, reportPlan } from "../../engine/plan-report.ts";
import { catalog } from "../../kinds/catalog.ts";
import { planPrune, stackToPrune } from "../../prune/plan-prune.ts";
import { type Invocation, invoke } from "../invocation.ts";
import type { PlanningOptions } from "../options.ts";
import { renderPlan } from "../render/plan.ts";
import { renderPlanMarkdown } from "../render/plan-markdown.ts";
import { renderProblems } from "../render/problems.ts";
import { chosen } from "../targets.ts";

export interface PlanCommandOptions extends PlanningOptions {
  readonly detailedExitcode?: boolean;
  readonly destroy?: boolean;
  readonly markdown?: boolean;
}

export interface Prepared {
  readonly plan: Plan;
  /** Carried out after `plan`. */
  readonly pruning: Plan | undefined;
  readonly report: PlanReport;
  readonly hasWork: boolean;
}

export function plan(options: PlanCommandOptions): Promise<void> {
  return invoke(options, async (invocation) => {
    const { report, hasWork } = await prepare(invocation, options.destroy ? "destroy" : "apply", options);
    if (options.json) invocation.printJson(report);
    else invocation.print(options.markdown ? renderPlanMarkdown(report) : renderPlan(report));
    invocation.warn(report.warnings);
    if (report.problems.length > 0) {
      invocation.tell(renderProblems(report.problems, "error"));
      return 1;
    }
    return options.detailedExitcode && hasWork ? 2 : 0;
  });
}

export async function prepare(invocation: Invocation, goal: Goal, options: PlanningOptions): Promise<Prepared> {
  const graph = await invocation.load();
  const stack =
    options.prune === undefined ? undefined : stackToPrune(graph, options.prune === true ? undefined : options.prune);
  const allowed = {
    goal,
    waived: options.waive,
    mayReplace: chosen(graph, options.allowReplace),
    mayAdopt: chosen(graph, options.adopt),
  };
  return invocation.phase("reading and checking", async (run) => {
    const plan = await createPlan(graph, allowed, run);
    const pruning =
      stack && plan.problems.length === 0 ? await planPrune(plan, stack, catalog, run, options.waive) : undefined;
    const report = pruning ? mergeReports(reportPlan(plan), reportPlan(pruning)) : reportPlan(plan);
    return { plan, pruning, report, hasWork: hasChanges(plan) || (pruning !== undefined && hasChanges(pruning)) };
  });
}
