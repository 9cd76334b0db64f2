import { createMemo } from "../common/memo.ts";
import { type Problem, ProblemError } from "../common/problem.ts";
import { annotations } from "../engine/annotations.ts";
import { undecided } from "../engine/check.ts";
import { describeById } from "../engine/describe.ts";
import { buildGraph, type Graph } from "../engine/graph.ts";
import type { Catalog, Description, Kind } from "../engine/kind.ts";
import { keyOf, manifestKey } from "../engine/manifest.ts";
import { createPlan, type Plan } from "../engine/plan.ts";
import type { Run } from "../engine/session.ts";
import { loadDocuments } from "../manifest/load.ts";
import { documentFor } from "../manifest/write.ts";
import { discover, type Sighting } from "./discover.ts";
import { relink } from "./relink.ts";
import { holdShared, reachesInto, spare, titleOfOwner } from "./spare.ts";

const refused = (message: string, fix: string) => new ProblemError({ code: "prune-refused", message, fix });

/** The stack to prune. It is never a default: many unrelated files share the stack `default`. */
export function stackToPrune({ expansions }: Graph, named: string | undefined): string {
  const manifests = expansions.map(({ manifest }) => manifest);
  const stack = named ?? manifests[0]?.stack;
  if (named === undefined && !manifests.every((manifest) => manifest.namesStack && manifest.stack === stack)) {
    const fix = "Write --prune STACK, or give every manifest the same label garboard.dev/stack.";
    throw refused("Pruning needs a stack that is named explicitly.", fix);
  }
  if (stack === undefined || !manifests.some((manifest) => manifest.stack === stack)) {
    throw refused(
      `The input has no manifest of stack ${stack}, so pruning would remove all of it.`,
      "Check -f and the stack's name. To remove a whole stack, use destroy.",
    );
  }
  return stack;
}

/** Rebuilds from the cloud the manifests that have left the stack, and plans to destroy those. */
export async function planPrune(
  applying: Plan,
  stack: string,
  catalog: Catalog,
  run: Run,
  waived?: readonly string[],
): Promise<Plan> {
  const manifests = applying.graph.expansions.map(({ manifest }) => manifest);
  const declared = new Set(manifests.map(manifestKey));
  const sightings = await discover(manifests, stack, catalog, run);
  const gone = sightings.filter(({ owner }) => !declared.has(keyOf(owner.namespace, owner.kind, owner.name)));
  const memo = createMemo();
  const specOf = (sighting: Sighting) =>
    memo(`${titleOfOwner(sighting)} ${sighting.id}`, async () => {
      const kind = kindOf(sighting, catalog);
      return (await run.session.limit(() => describeById(kind, sighting.id, run, sighting.viewpoint))).spec;
    });
  const spared = await spare(gone, applying, specOf);
  const leftovers = gone.filter((sighting) => !spared.has(sighting));
  const documents = await Promise.all(
    leftovers.map(async (leftover) => rebuild(leftover, await specOf(leftover), leftovers, catalog)),
  );
  const graph = documents.length > 0 ? loadDocuments(documents, catalog).graph : buildGraph([]);
  const plan = await createPlan(graph, { goal: "destroy", waived }, run);
  const missed = plan.problems.length > 0 ? [] : leftovers.filter((leftover) => !reaches(plan, leftover));
  return {
    ...plan,
    changes: holdShared(plan.changes, applying),
    checks: [...plan.checks, ...[...spared.values()].map((problem) => undecided("prune", problem))],
    problems: [...plan.problems, ...missed.map(outOfReach)],
  };
}

/** A manifest may be known by an object that it only builds in, as a network is by somebody else's VCN. */
function reaches({ changes }: Plan, { id, nested, owner }: Sighting): boolean {
  if (nested || changes.some(({ found }) => found?.id.toLowerCase() === id.toLowerCase())) return true;
  const key = keyOf(owner.namespace, owner.kind, owner.name);
  const own = changes.filter(({ resource }) => manifestKey(resource.manifest) === key);
  return own.some(({ action }) => action === "delete") && own.some(({ found }) => found?.id.includes(`"${id}"`));
}

function kindOf({ id, owner }: Sighting, catalog: Catalog): Kind {
  const kind = catalog.find(({ name }) => name === owner.kind);
  if (kind) return kind;
  throw refused(`${id} was made as a ${owner.kind}, which this release does not know.`, "Upgrade Garboard.");
}

function rebuild(leftover: Sighting, spec: Description["spec"], leftovers: readonly Sighting[], catalog: Catalog) {
  const { owner, viewpoint } = leftover;
  const neighbours = leftovers.filter((other) => other !== leftover && other.owner.namespace === owner.namespace);
  const linked = relink(kindOf(leftover, catalog), spec, neighbours);
  const credential =
    viewpoint.namespace === owner.namespace ? viewpoint.annotations[annotations.credentialFrom] : undefined;
  // A subnet is no leftover of its own, yet its network must outlast the cluster in it.
  const holders = neighbours.filter((other) => reachesInto(JSON.stringify(linked), other));
  const dependsOn = holders.map((holder) => `${holder.owner.kind}/${holder.owner.name}`).join();
  const document = documentFor(
    owner.kind,
    { name: owner.name, owner, spec },
    {
      ...(credential && { [annotations.credentialFrom]: credential }),
      ...(dependsOn && { [annotations.dependsOn]: dependsOn }),
    },
  );
  return { value: { ...document, spec: linked } };
}

function outOfReach(sighting: Sighting): Problem {
  return {
    code: "prune-refused",
    message: `${sighting.id} belongs to ${titleOfOwner(sighting)}, but that namespace's credential does not lead to it.`,
    fix: "Put its manifest and credential back, and remove it with destroy.",
  };
}
