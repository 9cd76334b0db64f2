import type { Problem } from "../../common/problem.ts";
import type { Graph } from "../../engine/graph.ts";
import { type Change, createPlan, type Plan } from "../../engine/plan.ts";
import { reportPlan } from "../../engine/plan-report.ts";
import { snakeCase } from "../values/shape.ts";
import type { TfObject } from "../values/value.ts";
import { mainChanges, withoutNamesakes } from "./objects.ts";
import { type Connected, waivedIn } from "./operation.ts";

export interface Assessment {
  readonly plan: Plan;
  readonly problems: readonly Problem[];
  readonly warnings: readonly Problem[];
  /** The main objects that cannot change in place. Only Terraform replaces those, and shows it in its plan. */
  readonly immutable: readonly Change[];
}

/** The engine's plan to reach the graph, with its findings as this door means them. */
export async function assess({ run, notes }: Connected, graph: Graph, settings: TfObject): Promise<Assessment> {
  const allowed = { mayReplace: () => true, mayAdopt: () => notes.imported === true, waived: waivedIn(settings) };
  const plan = withoutNamesakes(await createPlan(graph, { goal: "apply", ...allowed }, run));
  const replaced = plan.changes.filter(({ action }) => action === "replace");
  const immutable = mainChanges(plan).filter((change) => replaced.includes(change));
  const parts = immutable.length > 0 ? [] : replaced;
  const { warnings } = reportPlan(plan);
  // Elsewhere another door's objects are only observed. Here that would be a resource that applies nothing.
  const isOthers = ({ code }: Problem) => code === "other-manager";
  const others = warnings.filter(isOthers).map((problem) => ({
    ...problem,
    message: problem.message.replace(/, so it is only observed here\.$/, "."),
  }));
  const refusal =
    "Restore the old value. To delete it with all that it holds and make it anew, set allow_replace = true.";
  const notice = "Nothing, if that is meant: allow_replace lets this apply delete it and make it anew.";
  const allows = settings.allow_replace !== null && settings.allow_replace !== false;
  return {
    plan,
    immutable,
    problems: [...plan.problems, ...others, ...(allows ? [] : parts.map((part) => cannotChange(part, refusal)))],
    warnings: [
      ...warnings.filter((warning) => !isOthers(warning)),
      ...(allows ? parts : []).map((part) => cannotChange(part, notice)),
    ],
  };
}

export function cannotChange({ resource, fields }: Change, fix: string): Problem {
  const names = fields.filter(({ immutable }) => immutable).map(({ field }) => snakeCase(field));
  const message = `The ${resource.definition.label} cannot change ${names.join(", ")} in place.`;
  return resource.locate({ code: "immutable-change", message, fix });
}
