import { ProblemError, problemsOf } from "../../common/problem.ts";
import { applyPlan, type Outcome, timeoutProblems } from "../../engine/apply.ts";
import { createPlan, type Plan } from "../../engine/plan.ts";
import type { Run } from "../../engine/session.ts";
import { mendableCodes } from "../../kinds/terraform/traits.ts";
import { graphOf } from "../draft.ts";
import { inputsOf, outputsOf } from "../state.ts";
import { settle, type TfObject } from "../values/value.ts";
import { assess, cannotChange } from "./assess.ts";
import { foundIds, holding, mainChanges, withoutNamesakes } from "./objects.ts";
import { type Connected, type Result, waivedIn } from "./operation.ts";

const unrecorded = {
  code: "not-recorded",
  message: "What this create has made so far is not in the state, so that it is finished and not replaced.",
  fix: "Apply again. To be rid of it instead, import it and destroy it.",
};

/** A create or an update. Both start from what is there, so either resumes one that did not finish. */
export function converge(operation: Connected, planned: TfObject, isCreate: boolean): Promise<Result> {
  const { model, notes, claims, run } = operation;
  const graph = graphOf(model, inputsOf(model, planned, notes));
  return claims.inTurn(graph, async () => {
    const { plan, problems, immutable } = await assess(operation, graph, planned);
    const fix = "Write the value that it has now, or choose another name. To replace it, import it first.";
    const refusals = [...immutable.map((change) => cannotChange(change, fix)), ...problems];
    if (refusals.length > 0) throw new ProblemError(...refusals);
    if (isCreate) for (const id of foundIds(plan.changes)) claims.ids.add(id);
    const { knowledge } = await carryOut(plan, run).catch((error: unknown) => {
      if (isCreate) operation.warn(unrecorded);
      throw error;
    });
    const state = settle(planned, { ...outputsOf(model, graph, knowledge), drift: [] }) as TfObject;
    return { state, notes: { ...notes, imported: undefined } };
  });
}

export function destroy(operation: Connected, prior: TfObject): Promise<Result> {
  const { model, notes, claims, run } = operation;
  const graph = graphOf(model, inputsOf(model, prior, notes));
  // A listing can still show what Terraform destroyed a moment ago. The guard at the write waits for that.
  const allowed = { waived: [...mendableCodes, ...waivedIn(prior)], removesForeign: notes.imported };
  return claims.inTurn(graph, async () => {
    const plan = withoutNamesakes(await createPlan(graph, { goal: "destroy", ...allowed }, run));
    const main = mainChanges(plan).filter(({ found }) => found);
    const isClaimed = main.length > 0 && foundIds(main).every((id) => claims.ids.has(id));
    const spared = holding(plan, "a new resource has it", ({ found }) => isClaimed || claims.ids.has(found?.id ?? ""));
    await carryOut(spared, run);
    for (const { resource, action, authority } of mainChanges(spared).filter(({ found }) => found)) {
      if (action === "delete" && !authority.held) continue;
      const message = `The ${resource.definition.label} stays, as ${authority.held ?? "it is not ours"}.`;
      operation.warn({
        code: "not-removed",
        message,
        fix: "Nothing, if it is still needed. Otherwise remove it where it is managed.",
      });
    }
    return { state: null };
  });
}

async function carryOut(plan: Plan, run: Run): Promise<Outcome> {
  const outcome = await applyPlan(plan, run);
  if (outcome.complete) return outcome;
  const stopped = run.signal.aborted ? problemsOf(run.signal.reason) : [];
  const ranOut = stopped[0]?.code === "timeout" && outcome.unfinished.length > 0;
  const longer = (fix: string) => fix.replace("--timeout", "time in the timeouts block");
  const waits = timeoutProblems(outcome).map((problem) => ({ ...problem, fix: longer(problem.fix) }));
  throw new ProblemError(...outcome.problems, ...(ranOut ? waits : stopped));
}
