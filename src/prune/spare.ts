import type { Problem } from "../common/problem.ts";
import { idsNeeded } from "../engine/claims.ts";
import { titleOf } from "../engine/manifest.ts";
import type { Change, Plan } from "../engine/plan.ts";
import type { Sighting } from "./discover.ts";

export const titleOfOwner = ({ owner }: Sighting) => titleOf(owner.namespace, owner.kind, owner.name);

/** Whether an id, or JSON, names something that lies within the object. */
export const reachesInto = (text: string, { id }: Sighting) => text.toLowerCase().includes(`${id.toLowerCase()}/`);

const mentions = (text: string, sighting: Sighting) => reachesInto(`${text.replaceAll('"', "/")}/`, sighting);

/** What has left the files and must stay all the same, with a warning for each. What stays keeps all that it uses. */
export async function spare(
  gone: readonly Sighting[],
  { changes, expected }: Plan,
  specOf: (sighting: Sighting) => Promise<unknown>,
): Promise<Map<Sighting, Problem>> {
  const spared = new Map<Sighting, Problem>();
  const stays = (sighting: Sighting, why: string, fix: string) =>
    spared.set(sighting, { code: "not-pruned", message: `${titleOfOwner(sighting)} is not pruned: ${why}.`, fix });
  const candidates = () => gone.filter((sighting) => !sighting.nested && !spared.has(sighting));
  const usedBy = (user: string, text: string) => {
    for (const sighting of candidates().filter((candidate) => mentions(text, candidate)))
      stays(sighting, `${user} still uses it`, "Restore its manifest, or remove that use.");
  };

  for (const sighting of gone.filter(({ owner }) => owner.keep))
    stays(sighting, "its reconcile policy was detach-on-delete", "Remove its garboard- tags to silence this.");
  for (const change of changes) usedBy(change.resource.key, JSON.stringify(idsNeeded(change, expected)));
  // This also visits those that are added on the way.
  for (const sighting of spared.keys()) {
    if (candidates().length > 0) usedBy(titleOfOwner(sighting), JSON.stringify([sighting.id, await specOf(sighting)]));
  }
  return spared;
}

/** Holds back a leftover's derived objects where they serve a remaining manifest too, as a shared grant does. */
export function holdShared(removals: readonly Change[], { changes, expected }: Plan): Change[] {
  const users = new Map(changes.flatMap((change) => idsNeeded(change, expected).map((id) => [id, change.resource])));
  return removals.map((change) => {
    const user = change.action === "delete" && users.get(change.found?.id.toLowerCase() ?? "");
    return user ? { ...change, authority: { ...change.authority, held: `${user.key} still uses it` } } : change;
  });
}
