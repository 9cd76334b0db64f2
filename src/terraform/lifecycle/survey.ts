import { ProblemError } from "../../common/problem.ts";
import { annotations } from "../../engine/annotations.ts";
import { buildGraph, type Graph } from "../../engine/graph.ts";
import { type Change, createPlan, type Plan } from "../../engine/plan.ts";
import { type FieldReport, reportPlan } from "../../engine/plan-report.ts";
import { graphOf } from "../draft.ts";
import type { TfObject } from "../values/value.ts";
import { withoutNamesakes } from "./objects.ts";
import type { Connected } from "./operation.ts";

/** A refresh leaves its survey here for the plan that follows it in the same process. */
export type Surveys = Map<string, Plan>;

const observeOnly = { [annotations.reconcilePolicy]: "skip" };
const keyOf = ({ model }: Connected, inputs: TfObject) => `${model.type} ${JSON.stringify(inputs)}`;

/** The objects as they are, whoever's they are, and how they differ from the inputs. */
export async function survey(operation: Connected, graph: Graph): Promise<Plan> {
  const manifests = graph.expansions.map(({ manifest }) => ({ ...manifest, annotations: observeOnly }));
  const plan = withoutNamesakes(await createPlan(buildGraph(manifests), { goal: "apply" }, operation.run));
  // An error is never read as absence.
  if (plan.changes.some(({ undecided }) => undecided)) throw new ProblemError(...plan.problems);
  return plan;
}

export function keepSurvey(operation: Connected, inputs: TfObject, plan: Plan): void {
  operation.surveys.set(keyOf(operation, inputs), plan);
}

export async function recentSurvey(operation: Connected, inputs: TfObject): Promise<Plan> {
  const key = keyOf(operation, inputs);
  const kept = operation.surveys.get(key);
  operation.surveys.delete(key);
  return kept ?? survey(operation, graphOf(operation.model, inputs));
}

export const exists = ({ changes }: Plan) => changes.some(({ found, resource }) => found && resource.type.remove);

/** A line for each difference. A missing marker is none while the resource is only imported. */
export function differences(plan: Plan, imported = false): string[] {
  const isForeign = ({ found }: Change) => !imported && found?.status === "foreign";
  const lines = reportPlan(plan).changes.flatMap(({ label, action, fields, note }) => {
    if (action === "none") return [];
    if (action === "create") return `${label}: missing`;
    if (action === "delete") return `${label}: no longer asked for`;
    if (action === "wait") return `${label}: ${note}`;
    return fields.filter(({ marks }) => !(marks && imported)).map((field) => `${label}: ${describeField(field)}`);
  });
  const foreign = plan.changes.filter(isForeign).map(({ resource }) => resource.definition.label);
  return [...foreign.map((label) => `${label}: carries no marker of this resource`), ...lines];
}

// State is no place for the text of a file.
const longestValue = 100;

function describeField({ field, from, to, unknown }: FieldReport): string {
  const [now, wanted] = [from, to].map((value) => JSON.stringify(value) ?? "not set");
  if (unknown || `${now}${wanted}`.length > 2 * longestValue) return `${field} differs`;
  return `${field} is ${now}, and should be ${wanted}`;
}
