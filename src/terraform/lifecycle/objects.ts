import type { Graph } from "../../engine/graph.ts";
import type { Change, Plan } from "../../engine/plan.ts";
import type { Resource } from "../../engine/resource.ts";
import { sourcesOf } from "../../engine/value.ts";

/**
 * What Terraform means when it replaces the resource: the object that gives it its id,
 * or, where the id is borrowed, each object that it makes.
 */
function mainResources(graph: Graph): Resource[] {
  const named = idSources(graph);
  return named.length > 0 ? named : graph.resources.filter(({ type }) => type.remove);
}

/** None where the id is that of something that the resource only builds in. */
const idSources = ({ expansions }: Graph) =>
  expansions.flatMap(({ provided }) => sourcesOf([provided.id])).filter(({ type }) => type.remove);

export function mainChanges({ graph, changes }: Plan): Change[] {
  const main = mainResources(graph);
  return changes.filter(({ resource }) => main.includes(resource));
}

export const foundIds = (changes: readonly Change[]) => changes.flatMap(({ found }) => found?.id ?? []);

/** The same plan, in which the chosen changes are not made. */
export function holding(plan: Plan, reason: string, chosen: (change: Change) => boolean): Plan {
  const hold = (change: Change) => ({ ...change, authority: { ...change.authority, held: reason } });
  return { ...plan, changes: plan.changes.map((change) => (chosen(change) ? hold(change) : change)) };
}

/**
 * Another object of the main type with this marker belongs to another resource of that name, perhaps in
 * another workspace. Terraform's state says which main object is ours, and its replacement removes the old one.
 */
export function withoutNamesakes(plan: Plan): Plan {
  const types = idSources(plan.graph).map(({ type }) => type.name);
  return {
    ...plan,
    changes: plan.changes.filter(({ stray, resource }) => !(stray && types.includes(resource.type.name))),
  };
}
