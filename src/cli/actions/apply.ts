import { formatDuration } from "../../common/duration.ts";
import { type Problem, ProblemError, problemsOf } from "../../common/problem.ts";
import { applyPlan, type Outcome, timeoutProblems } from "../../engine/apply.ts";
import type { Goal } from "../../engine/authority.ts";
import { knownOutputs } from "../../engine/outputs.ts";
import type { Plan } from "../../engine/plan.ts";
import { type Invocation, invoke } from "../invocation.ts";
import type { PlanningOptions } from "../options.ts";
import { confirm } from "../prompt.ts";
import { renderOutputs } from "../render/outputs.ts";
import { renderPlan } from "../render/plan.ts";
import { counted } from "../render/style.ts";
import { prepare } from "./plan.ts";

export interface ApplyOptions extends PlanningOptions {
  readonly yes?: boolean;
}

export function apply(goal: Goal, options: ApplyOptions): Promise<void> {
  return invoke(options, (invocation) => converge(invocation, goal, options), printFailure);
}

export const printFailure = (invocation: Invocation, problems: readonly Problem[]) =>
  invocation.printJsonLine({ type: "result", ok: false, problems });

async function converge(invocation: Invocation, goal: Goal, options: ApplyOptions): Promise<number> {
  const { plan, pruning, report, hasWork } = await prepare(invocation, goal, options);
  if (options.json) invocation.printJsonLine({ type: "plan", ...report });
  else invocation.print(renderPlan(report));
  invocation.warn(report.warnings);
  if (report.problems.length > 0) throw new ProblemError(...report.problems);
  if (hasWork && !options.yes) await confirm(goal);

  const startedAt = Date.now();
  const outcome = await carryOut(invocation, plan, options);
  const changed = outcome.changed + (pruning ? (await carryOut(invocation, pruning, options)).changed : 0);
  const outputs = goal === "apply" ? knownOutputs(plan.graph, outcome.knowledge) : {};
  if (options.json) {
    invocation.printJsonLine({ type: "result", ok: true, changed, outputs, problems: [] });
    return 0;
  }
  const verb = goal === "apply" ? "Applied" : "Destroyed";
  if (changed > 0)
    invocation.print(`\n${verb}: ${counted(changed, "change")} in ${formatDuration(Date.now() - startedAt)}.`);
  if (Object.keys(outputs).length > 0) invocation.print(`\n${renderOutputs(outputs)}`);
  return 0;
}

export async function carryOut(invocation: Invocation, plan: Plan, { json }: ApplyOptions): Promise<Outcome> {
  const { outcome, stop } = await invocation.phase(
    plan.goal === "apply" ? "applying" : "destroying",
    async (run) => ({ outcome: await applyPlan(plan, run), stop: run.signal }),
    { eventsAsJson: json },
  );
  if (outcome.complete) return outcome;
  const stopped = stop.aborted ? problemsOf(stop.reason) : [];
  const ranOut = stopped[0]?.code === "timeout" && outcome.unfinished.length > 0;
  throw new ProblemError(...outcome.problems, ...(ranOut ? timeoutProblems(outcome) : stopped));
}
