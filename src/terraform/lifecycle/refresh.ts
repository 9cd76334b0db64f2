import { ProblemError } from "../../common/problem.ts";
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
  const outputs = outputsOf(model, plan.graph, plan.expected);
  if (!exists(plan)) return gone(state, outputs);
  keepSurvey(operation, inputs, plan);
  const drift = operation.run.session.redactor.redactData(differences(plan, notes.imported));
  const seen = combine(inputs, outputs);
  return { state: { ...state, ...seen, derived: derivedLines(model, inputs), drift }, notes };
}

/** Not finding it in another account says nothing about the one that it was made in. */
function gone({ id }: TfObject, { id: sought }: TfObject): Result {
  if (typeof id !== "string" || typeof sought !== "string" || id.toLowerCase() === sought.toLowerCase())
    return { state: null };
  throw new ProblemError({
    code: "account-changed",
    message: `The state has ${id}, and the provider's settings now lead to ${sought}.`,
    fix: "Sign in to the account that it was made in. To forget it instead, use a removed block.",
  });
}
