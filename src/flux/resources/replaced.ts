import type { ResourceType } from "../../engine/resource-type.ts";
import { ifKnown, type Planned } from "../../engine/value.ts";
import { connect } from "../../git/connection.ts";
import type { GitTarget } from "../../git/credential.ts";
import { unlessDenied } from "../../git/hosts/api-faults.ts";
import { repositoryId } from "../../git/repository.ts";
import { keys } from "./deploy-key.ts";
import { tokens } from "./deploy-token.ts";
import { type Issued, isFor, isOurs, listIssued, removeIssued, type Sort } from "./issued.ts";

interface Desired {
  readonly clusterId: string;
  /** The name of the one that the cluster holds. Null where it now proves itself in another way. */
  readonly kept: string | null;
}

/**
 * The last step of a rotation. It comes after the sync, so the cluster has fetched with its new credential by then.
 * Its address is always known, so it shows in a plan only when there is something to remove.
 */
function replaced<Item extends Issued>(
  name: string,
  sort: Sort<Item>,
): ResourceType<{ repository: GitTarget }, Desired, Item[], object> {
  function unused(items: readonly Item[], desired: Planned<Desired>): Item[] {
    const clusterId = ifKnown(desired.clusterId);
    return items.filter(
      (item) => clusterId !== undefined && isFor(clusterId, item) && sort.nameOf(item) !== desired.kept,
    );
  }
  return {
    name,
    async observe({ repository }, context) {
      // Other methods need no right to these, so a credential without it finds none to remove.
      const { forge } = await connect(repository, context);
      const items = (forge && (await unlessDenied(listIssued(sort, repository, context)))) ?? [];
      const state = items.filter((item) => isOurs(sort, item, context));
      return { status: "ours", id: `replaced ${sort.noun}s of ${repositoryId(repository)}`, state };
    },
    diff: ({ desired, current = [] }) =>
      unused(current, desired).map((item) => ({ field: sort.noun, from: sort.nameOf(item) })),
    outputs: () => ({}),
    converge: ({ address, desired, current = [] }, context) =>
      removeIssued(sort, address.repository, unused(current, desired), context),
  };
}

export const replacedKeys = replaced("git/replaced-keys", keys);
export const replacedTokens = replaced("git/replaced-tokens", tokens);
