import { type Problem, ProblemError } from "../../common/problem.ts";
import { describeOwner, type Marker, sameManifest } from "../../engine/marker.ts";
import type { Tags } from "../../engine/tags.ts";
import type { Arm } from "../arm/client.ts";
import { groupIn, sameId, topLevelIn, typeIn } from "../ids.ts";
import { mainMarker } from "../main-object.ts";
import { contents, getGroup } from "../resources/resource-group.ts";

/** The tagged object that an untagged one belongs to: its top-level resource, or else its group. */
export function holderOf(id: string): string | undefined {
  const top = topLevelIn(id);
  return top && !sameId(top, id) ? top : groupIn(id);
}

async function readHolder(arm: Arm, id: string, apiVersion: string): Promise<{ tags?: Tags | null } | undefined> {
  const holder = holderOf(id);
  if (!holder) return {};
  const group = groupIn(holder) ?? holder;
  if (holder === group) return getGroup(arm, group);
  const namespace = (of: string) => typeIn(of).split("/")[0];
  if (sameId(namespace(holder), namespace(id))) return arm.get({ path: holder, apiVersion });
  // An extension's version means nothing to the resource that it extends, and a listing needs none.
  return (await contents(arm, group)).find((held) => sameId(held.id, holder));
}

/** Whose an untagged object is: this manifest's, as far as the holder is in the same stack and namespace. */
export async function holderMarker(arm: Arm, id: string, apiVersion: string, ours: Marker) {
  const holder = await arm.cached(`holder of ${id}`, () => readHolder(arm, id, apiVersion));
  const found = mainMarker(holderOf(id) ?? id, holder?.tags);
  const shared = found?.stack === ours.stack && found.namespace === ours.namespace;
  return { exists: holder !== undefined, owner: shared ? { ...ours, manager: found.manager } : found };
}

/** A parent's marker says nothing of an object that carries another manifest's. */
export function assertUnclaimed(id: string, tags: Tags | null | undefined, ours: Marker): void {
  const owner = mainMarker(id, tags);
  if (!owner || sameManifest({ ...owner }, ours)) return;
  throw new ProblemError({
    code: "not-ours",
    message: `${id} has a marker of its own, so it cannot be ours through its parent.`,
    cause: `Its marker names ${describeOwner(owner)}.`,
    fix: "Choose another name. To take it over, set ownedBy: tags and apply with --adopt.",
  });
}

export function holderNotOurs(id: string): Problem {
  return {
    code: "not-ours",
    message: `${id} carries no tags, so it can be ours only through ${holderOf(id) ?? "its parent"}, which is not.`,
    fix: "Describe the parent in this stack and adopt it, or set ownedBy: tags if this type takes tags. Or make it by other means, and refer to it by id.",
  };
}
