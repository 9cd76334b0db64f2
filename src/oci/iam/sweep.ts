import type { Problem } from "../../common/problem.ts";
import type { Sweep } from "../../engine/scope.ts";
import type { Api } from "../api/client.ts";
import { unlessHidden } from "../api/error.ts";
import { markedIn } from "../api/owned.ts";
import { homeIdentity } from "../api/regions.ts";
import type { Item } from "../api/wire.ts";
import { addonClaim } from "../oke/model.ts";
import { dynamicGroup } from "../resources/dynamic-group.ts";
import { derivedPolicy, type Policy } from "../resources/policy.ts";
import { type Anchor, compartmentMark, suffixOf } from "./derived-names.ts";

export interface Whereabouts {
  readonly anchor: Anchor;
  /** Compartments that the manifest needs policies in. */
  readonly named: readonly (string | undefined)[];
  /** The cluster's record of compartments that it ever needed policies in. */
  readonly recorded: readonly string[] | undefined;
}

export async function derivedPolicies(
  api: Api,
  { anchor, named, recorded = [] }: Whereabouts,
  warn: (problem: Problem) => void,
) {
  const { tenancyId } = api.account;
  const known = new Set([anchor.compartmentId, ...named.flatMap((id) => id ?? [])]);
  const marks = recorded.filter(
    (mark) => mark !== addonClaim && ![...known].some((id) => compartmentMark(id) === mark),
  );
  if (marks.length > 0) {
    const query = { compartmentId: tenancyId, compartmentIdInSubtree: "true", accessLevel: "ACCESSIBLE" };
    const all = [tenancyId, ...(await api.listLive<Item>("compartments", query)).map(({ id }) => id)];
    for (const id of all) if (marks.includes(compartmentMark(id))) known.add(id);
  }
  const listings = [...known].map(async (compartmentId) => {
    const listed = await api.listLive<Policy>("policies", { compartmentId }).catch(unlessHidden);
    if (!listed) warn(unsearchable(compartmentId));
    return listed ?? [];
  });
  return (await Promise.all(listings)).flat().filter(({ name }) => name.endsWith(suffixOf(anchor)));
}

/** Finds a cluster's policies and dynamic group, so that one which it no longer needs is removed. */
export const listDerived: Sweep<Whereabouts & { readonly writesIam: boolean }>["list"] = async (
  where,
  context,
  warn,
) => {
  const api = await homeIdentity(context);
  const policies = await derivedPolicies(api, where, where.writesIam ? warn : () => {});
  // A caller who may not list dynamic groups cannot have made one.
  const groups = await api
    .listLive<Item>("dynamicGroups", { compartmentId: api.account.tenancyId })
    .catch(unlessHidden);
  const ours = groups?.filter(({ name }) => name?.endsWith(suffixOf(where.anchor))) ?? [];
  return [
    ...policies.flatMap((item) =>
      markedIn([item], context.marker, derivedPolicy, "policy", { compartmentId: item.compartmentId }),
    ),
    ...markedIn(ours, context.marker, dynamicGroup, "dynamic group", {}),
  ];
};

function unsearchable(compartmentId: string): Problem {
  return {
    code: "oci-permission-unknown",
    message: `The caller may not list the policies of ${compartmentId}, so one that was dropped from a manifest would stay there.`,
    fix: "Allow the caller to inspect policies there.",
  };
}
