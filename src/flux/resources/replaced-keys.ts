import type { ResourceType } from "../../engine/resource-type.ts";
import { ifKnown, notKnown, type Planned } from "../../engine/value.ts";
import { connect } from "../../git/connection.ts";
import type { GitTarget } from "../../git/credential.ts";
import type { DeployKey } from "../../git/host.ts";
import { unlessDenied } from "../../git/hosts/api-faults.ts";
import { repositoryId } from "../../git/repository.ts";
import { isFor, isOurs, listKeys, plannedFingerprint, removeKeys } from "./deploy-key.ts";

interface Desired {
  readonly clusterId: string;
  /** Null where the cluster now proves itself in another way. */
  readonly publicKey: string | null;
}

/**
 * The last step of a rotation. It comes after the sync, so the cluster has fetched with its new credential by then.
 * Its address is always known, so it shows in a plan only when there is a key to remove.
 */
export const replacedKeys: ResourceType<{ repository: GitTarget }, Desired, readonly DeployKey[], object> = {
  name: "git/replaced-keys",

  async observe({ repository }, context) {
    // Other methods need no right to deploy keys, so a credential without it finds none to remove.
    const { forge } = await connect(repository, context);
    const keys = (forge && (await unlessDenied(listKeys(repository, context)))) ?? [];
    return {
      status: "ours",
      id: `replaced keys of ${repositoryId(repository)}`,
      state: keys.filter((key) => isOurs(key, context)),
    };
  },

  diff: ({ desired, current = [] }) =>
    replaced(current, desired).map((key) => ({ field: "deploy key", from: key.fingerprint })),
  outputs: () => ({}),
  converge: ({ address, desired, current = [] }, context) =>
    removeKeys(address.repository, replaced(current, desired), context),
};

function replaced(keys: readonly DeployKey[], desired: Planned<Desired>): DeployKey[] {
  const [clusterId, kept] = [ifKnown(desired.clusterId), plannedFingerprint(desired.publicKey ?? notKnown)];
  return keys.filter((key) => clusterId !== undefined && isFor(clusterId, key) && key.fingerprint !== kept);
}
