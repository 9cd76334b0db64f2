import { derivedLines } from "../derived.ts";
import { graphOf } from "../draft.ts";
import { combine, inputsOf, outputsOf } from "../state.ts";
import type { TfObject } from "../values/value.ts";
import { isConnected, type Operation, type Result } from "./operation.ts";
import { differences, exists, keepSurvey, survey } from "./survey.ts";

/** The inputs stay as the user wrote them. The outputs are read anew, and `drift` says what else has changed. */
export async function refresh(operation: Operation, state: TfObject): Promise<Result> {
  const { model, notes } = operation;
  if (!isConnected(operation)) return { state, notes };
  const inputs = inputsOf(model, state, notes);
  const plan = await survey(operation, graphOf(model, inputs));
  if (!exists(plan)) return { state: null };
  keepSurvey(operation, inputs, plan);
  const drift = operation.run.session.redactor.redactData(differences(plan, notes.imported));
  const seen = combine(inputs, outputsOf(model, plan.graph, plan.expected));
  return { state: { ...state, ...seen, derived: derivedLines(model, inputs), drift }, notes };
}
