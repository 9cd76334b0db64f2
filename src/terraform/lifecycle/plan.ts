import { isDeepStrictEqual } from "node:util";
import { type Problem, ProblemError } from "../../common/problem.ts";
import { mapValues } from "../../common/records.ts";
import type { Graph } from "../../engine/graph.ts";
import { mendableCodes, mendableFields, unreadInputs } from "../../kinds/terraform/traits.ts";
import { draftOf, graphIfPossible, graphOf } from "../draft.ts";
import { changedInputs, inputAt, inputsOf, outputsOf, unsetIn } from "../state.ts";
import { isGuess } from "../unknowns.ts";
import { hasUnknown, isObject, settle, type TfObject } from "../values/value.ts";
import { type Assessment, assess, cannotChange } from "./assess.ts";
import { mainChanges } from "./objects.ts";
import { type Connected, isConnected, type Operation, type Result } from "./operation.ts";
import { type Proposal, plannedCreate, plannedUpdate, settingsOf } from "./planned-state.ts";
import { forcing, hasDrifted, movesAway, unknownLocation } from "./replacement.ts";
import { differences, recentSurvey, survey } from "./survey.ts";

export async function plan(operation: Operation, prior: TfObject | null, config: TfObject): Promise<Result> {
  const { model } = operation;
  const inputs = inputsOf(model, config);
  const proposal = { model, config, inputs };
  const secrets = isObject(config.secrets) ? Object.keys(config.secrets) : undefined;
  const notes = { unset: unsetIn(model, inputs), secrets };
  if (!prior) {
    await checkCreate(operation, proposal);
    return { state: plannedCreate(proposal), notes };
  }
  const earlier = inputsOf(model, prior, operation.notes);
  const changed = changedInputs(earlier, inputs);
  const sameSettings = isDeepStrictEqual(settingsOf(config), settingsOf(prior));
  const { replace, atRest } = isConnected(operation)
    ? await examine(operation, proposal, earlier, changed)
    : { replace: [], atRest: changed.length === 0 };
  if (atRest && sameSettings && standsFor(operation, prior, inputs, changed))
    return { state: prior, notes: operation.notes };
  const { imported } = operation.notes;
  return { state: plannedUpdate(proposal, prior, changed), replace, notes: { ...notes, imported } };
}

/** An imported state serves any configuration that the objects meet, as far as Terraform lets a plan keep it. */
function standsFor(
  { model, notes }: Operation,
  prior: TfObject,
  inputs: TfObject,
  changed: readonly string[],
): boolean {
  if (!notes.imported) return changed.length === 0 && isDeepStrictEqual(prior.drift, []);
  const isKept = (field: string) => isDeepStrictEqual(inputAt(prior, field), inputAt(inputs, field));
  const mayKeep = (name: string) => inputs[name] === null || prior[name] !== null;
  return changed.every(mayKeep) && (unreadInputs[model.kind.name] ?? []).every(isKept);
}

async function checkCreate(operation: Operation, { model, config, inputs }: Proposal): Promise<void> {
  const draft = draftOf(model, inputs);
  const graph = graphIfPossible(draft);
  if (!graph || !isConnected(operation)) return;
  // This is also the second half of a replacement, which is planned while the old object stands.
  const assessment = await assess(operation, graph, { ...config, allow_replace: true });
  const sure = (problems: readonly Problem[]) => problems.filter((problem) => !isGuess(problem, draft.unknown));
  report(operation, { problems: sure(assessment.problems), warnings: sure(assessment.warnings) });
  const [begun] = mainChanges(assessment.plan).filter(({ found }) => found?.status === "ours");
  if (!begun) return;
  operation.warn({
    code: "resuming",
    message: `The ${begun.resource.definition.label} exists already with this resource's marker, so the apply goes on with it.`,
    fix: "Nothing, after a create that did not finish. If another workspace owns it, give this resource another name.",
    field: "name",
  });
}

async function examine(operation: Connected, proposal: Proposal, earlier: TfObject, changed: readonly string[]) {
  const { model, config, inputs } = proposal;
  const unsure = unknownLocation(model, inputs);
  if (unsure.length > 0) return { replace: unsure, atRest: false };
  const graph = graphWithOldValues(proposal, earlier);
  if (!graph) return { replace: [], atRest: false };
  const before = await recentSurvey(operation, earlier);
  const after = changed.length === 0 ? before : await survey(operation, graph);
  if (movesAway(before, after)) return { replace: changed, atRest: false };
  const work = differences(after, operation.notes.imported);
  const [had, has] = [before, after].map((seen) => outputsOf(model, seen.graph, seen.expected));
  if (!hasUnknown(inputs) && work.length === 0) return { replace: [], atRest: isDeepStrictEqual(had, has) };

  const assessment = await assess(operation, graph, config);
  const { immutable } = assessment;
  if (immutable.length > 0 && (changed.length === 0 || hasDrifted(before, immutable))) {
    // -replace is no way out: Terraform asks for this very plan first.
    const fix = "Write the value that it has now. To replace it instead, taint the resource.";
    throw new ProblemError(...immutable.map((change) => cannotChange(change, fix)));
  }
  if (immutable.length > 0) return { replace: forcing(changed, immutable), atRest: false };
  report(operation, assessment);
  return { replace: [], atRest: false };
}

/** With the old values in place of the unknown ones, a plan still shows what the known changes force and need. */
function graphWithOldValues({ model, inputs }: Proposal, earlier: TfObject): Graph | undefined {
  if (!hasUnknown(inputs)) return graphOf(model, inputs);
  const byLeaf = mapValues(inputs, (input, name) => settle(input, earlier[name]));
  // A new entry of a list has no old value.
  const byAttribute = mapValues(inputs, (input, name) => (hasUnknown(input) ? (earlier[name] ?? null) : input));
  const drafts = [byLeaf, byAttribute].map((known) => draftOf(model, inputsOf(model, known)));
  const valid = drafts.find(({ problems }) => problems.length === 0);
  return valid && graphIfPossible(valid);
}

function report(operation: Operation, { problems, warnings }: Pick<Assessment, "problems" | "warnings">): void {
  const fields = mendableFields[operation.model.kind.name] ?? [];
  const isFatal = ({ code, field = "" }: Problem) => !mendableCodes.includes(code) && !fields.includes(field);
  const ifNotMended = (problem: Problem) => ({
    ...problem,
    fix: `Nothing, if another resource of this apply sees to it first. Otherwise the apply stops here. ${problem.fix}`,
  });
  operation.warn(...warnings, ...problems.filter((problem) => !isFatal(problem)).map(ifNotMended));
  if (problems.some(isFatal)) throw new ProblemError(...problems.filter(isFatal));
}
