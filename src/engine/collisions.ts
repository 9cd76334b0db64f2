import type { Problem } from "../common/problem.ts";
import { manifestTitle } from "./manifest.ts";
import type { Change } from "./plan.ts";
import type { Resource } from "./resource.ts";
import type { Knowledge } from "./value.ts";

/** Two manifests that would create one object, as equal names in two namespaces can. A forecast `id` shows it. */
export function collisions(changes: readonly Change[], expected: Knowledge): Problem[] {
  const creators = new Map<string, Resource>();
  return changes.flatMap(({ resource, action, authority }) => {
    const id = expected(resource)?.id;
    if (action !== "create" || authority.held || resource.type.readsOnly || typeof id !== "string") return [];
    const key = `${resource.type.name} ${id.toLowerCase()}`;
    const first = creators.get(key) ?? resource;
    creators.set(key, first);
    if (first === resource) return [];
    return resource.locate({
      code: "duplicate",
      message: `${manifestTitle(first.manifest)} and ${manifestTitle(resource.manifest)} would both create ${id}.`,
      fix: "Give one of them another name.",
    });
  });
}
