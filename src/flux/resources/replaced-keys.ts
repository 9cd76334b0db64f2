import type { ResourceType } from "../../engine/resource-type.ts";
import type { Context } from "../../engine/session.ts";
import { type NotKnown, notKnown } from "../../engine/value.ts";
import { connect } from "../../git/connection.ts";
import type { DeployKey } from "../../git/host.ts";
import { unlessDenied } from "../../git/hosts/api-faults.ts";
import { repositoryId } from "../../git/repository.ts";
import { isOurs, type KeyPlace, keysOf, plannedFingerprint, removeKeys } from "./deploy-key.ts";

/** Null where the cluster now proves itself in another way. */
type Desired = { readonly publicKey: string | null };

/** The last step of a rotation. It comes after the sync, so the cluster has fetched with its new credential by then. */
export const replacedKeys: ResourceType<KeyPlace, Desired, readonly DeployKey[], object> = {
  name: "git/replaced-keys",

  async observe(place, context) {
    return {
      status: "ours",
      id: `${repositoryId(place.repository)} ${place.clusterId} replaced`,
      state: await visibleKeys(place, context),
    };
  },

  diff: ({ desired, current = [] }) =>
    replaced(current, desired.publicKey).map((key) => ({ field: "deploy key", from: key.fingerprint })),
  outputs: () => ({}),
  converge: ({ address, desired, current = [] }, context) =>
    removeKeys(address.repository, replaced(current, desired.publicKey), context),
};

function replaced(keys: readonly DeployKey[], publicKey: string | null | NotKnown): DeployKey[] {
  const kept = plannedFingerprint(publicKey ?? notKnown);
  return keys.filter((key) => key.fingerprint !== kept);
}

/** Other methods need no right to deploy keys, so a credential without it finds none to remove. */
async function visibleKeys(place: KeyPlace, context: Context): Promise<DeployKey[]> {
  if (!(await connect(place.repository, context)).forge) return [];
  return ((await unlessDenied(keysOf(place, context))) ?? []).filter((key) => isOurs(key, context));
}
