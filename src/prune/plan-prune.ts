import { type Problem, ProblemError } from "../common/problem.ts";
import { annotations } from "../engine/annotations.ts";
import { undecided } from "../engine/check.ts";
import { describeById } from "../engine/describe.ts";
import { buildGraph, type Graph } from "../engine/graph.ts";
import type { Catalog } from "../engine/kind.ts";
import { keyOf, manifestKey, titleOf } from "../engine/manifest.ts";
import { createPlan, type Plan } from "../engine/plan.ts";
import type { Run } from "../engine/session.ts";
import { loadDocuments } from "../manifest/load.ts";
import { documentFor } from "../manifest/write.ts";
import { discover, type Sighting } from "./discover.ts";
import { relink } from "./relink.ts";

const refused = (message: string, fix: string) => new ProblemError({ code: "prune-refused", message, fix });
const titleOfOwner = ({ owner }: Sighting) => titleOf(owner.namespace, owner.kind, owner.name);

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
export async function planPrune(applying: Plan, stack: string, catalog: Catalog, run: Run): Promise<Plan> {
  const manifests = applying.graph.expansions.map(({ manifest }) => manifest);
  const declared = new Set(manifests.map(manifestKey));
  const sightings = await discover(manifests, stack, catalog, run);
  const gone = sightings.filter(({ owner }) => !declared.has(keyOf(owner.namespace, owner.kind, owner.name)));
  const spared = gone.flatMap((sighting) => spare(sighting, applying) ?? []);
  const leftovers = gone.filter((sighting) => !spare(sighting, applying));

  const documents = await Promise.all(leftovers.map((leftover) => rebuild(leftover, leftovers, catalog, run)));
  const graph = documents.length > 0 ? loadDocuments(documents, catalog).graph : buildGraph([]);
  const plan = await createPlan(graph, { goal: "destroy" }, run);
  const found = new Set(plan.changes.map((change) => change.found?.id.toLowerCase()));
  const missed =
    plan.problems.length > 0 ? [] : leftovers.filter(({ id, nested }) => !nested && !found.has(id.toLowerCase()));
  return {
    ...plan,
    checks: [...plan.checks, ...spared.map((problem) => undecided("prune", problem))],
    problems: [...plan.problems, ...missed.map(outOfReach)],
  };
}

function spare(sighting: Sighting, { changes }: Plan): Problem | undefined {
  const stays = (why: string, fix: string) => ({
    code: "not-pruned",
    message: `${titleOfOwner(sighting)} is not pruned: ${why}.`,
    fix,
  });
  if (sighting.owner.keep)
    return stays("its reconcile policy was detach-on-delete", "Remove its garboard- tags to silence this.");
  // The id itself, or the start of the id of something that it holds.
  const used = [`${sighting.id}/`, `${sighting.id}"`].map((text) => text.toLowerCase());
  const user = sighting.nested
    ? undefined
    : changes.find(({ found, stray }) => !stray && used.some((text) => `${found?.id}/`.toLowerCase().includes(text)));
  return user && stays(`${user.resource.key} still uses it`, "Restore its manifest, or remove that use.");
}

async function rebuild(leftover: Sighting, leftovers: readonly Sighting[], catalog: Catalog, run: Run) {
  const { id, owner, viewpoint } = leftover;
  const kind = catalog.find(({ name }) => name === owner.kind);
  if (!kind) throw refused(`${id} was made as a ${owner.kind}, which this release does not know.`, "Upgrade Garboard.");
  const { spec } = await run.session.limit(() => describeById(kind, id, run, viewpoint));
  const neighbours = leftovers.filter((other) => other !== leftover && other.owner.namespace === owner.namespace);
  const credential =
    viewpoint.namespace === owner.namespace ? viewpoint.annotations[annotations.credentialFrom] : undefined;
  const document = documentFor(
    kind.name,
    { name: owner.name, owner, spec },
    credential ? { [annotations.credentialFrom]: credential } : {},
  );
  return { value: { ...document, spec: relink(kind, spec, neighbours) } };
}

function outOfReach(sighting: Sighting): Problem {
  return {
    code: "prune-refused",
    message: `${sighting.id} belongs to ${titleOfOwner(sighting)}, but that namespace's credential does not lead to it.`,
    fix: "Put its manifest and credential back, and remove it with destroy.",
  };
}
