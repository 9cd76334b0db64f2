import { diffFields, type FieldChange } from "../../engine/diff.ts";
import type { ResourceType, Target } from "../../engine/resource-type.ts";
import { waiting } from "../../engine/step.ts";
import { diffTags } from "../../engine/tags.ts";
import { ifKnown, notKnown, whenKnown } from "../../engine/value.ts";
import { type Api, unchangedSince } from "../api/client.ts";
import { createOnce } from "../api/create.ts";
import { observeOwned } from "../api/owned.ts";
import { apiFor, placeOf } from "../api/regions.ts";
import { activityOf, type Item, isLeaving } from "../api/wire.ts";
import { joinRemoval, joinWork, operate, workOn } from "../api/work-requests.ts";
import { checkCluster } from "../oke/cluster-checks.ts";
import {
  type ClusterDesired,
  clusterTags,
  createBody,
  derivedRecord,
  discoveryOptions,
  endpointConfig,
  immutableFields,
  seenFields,
  wantedFields,
} from "../oke/cluster-settings.ts";
import { clusterTypes, derivedTag, type OkeCluster } from "../oke/model.ts";
import { type ClusterFacts, clusterFacts, stableId } from "../oke/outputs.ts";

interface Address {
  readonly region: string;
  readonly compartmentId: string;
  readonly name: string;
}

export const okeCluster: ResourceType<Address, ClusterDesired, OkeCluster, ClusterFacts> = {
  name: "oci/oke-cluster",

  async observe({ region, compartmentId, name }, context) {
    const api = await apiFor(context, "oke", region);
    const found = await observeOwned<OkeCluster>(api, { collection: "clusters", query: { compartmentId }, name });
    if (found.status === "absent" || !(found.state.lifecycleState === "FAILED" || isLeaving(found.state))) return found;
    const history = await workOn(api, found.state);
    const neverRan = history.some(
      ({ operationType, status }) => operationType === "CLUSTER_CREATE" && status === "FAILED",
    );
    return { ...found, state: { ...found.state, neverRan } };
  },

  diff({ address, desired, current }, { marker }) {
    if (current?.neverRan || current?.lifecycleState === "FAILED")
      return [{ field: "state", from: current.lifecycleState, to: "ACTIVE", immutable: !current.neverRan }];
    const wanted = { name: current && address.name, ...wantedFields(desired, current) };
    const seen = current && { name: current.name, ...seenFields(current, desired.groupId) };
    const [from, to] = [derivedRecord(current, []), derivedRecord(current, ifKnown(desired.derived) ?? [])];
    return [
      ...diffFields(wanted, seen, immutableFields(current)),
      ...diffTags(ifKnown(desired.spec)?.tags ?? notKnown, current && (current.freeformTags ?? {}), marker),
      ...(current && from !== to ? [{ field: `tags.${derivedTag}`, from, to, marks: true }] : []),
    ];
  },

  // A failed cluster is made anew, so nothing may be planned inside it.
  outputs: (cluster, { region }) => ({ ...clusterFacts(cluster, region), ...(cluster.neverRan && { id: notKnown }) }),

  async forecast({ address, desired, current }, { marker }) {
    const [place, wanted] = [whenKnown(address), wantedFields(desired, current)];
    const seen = current && seenFields(current);
    const changes = (field: "endpoint" | "oidcDiscovery") =>
      wanted[field] !== undefined && wanted[field] !== seen?.[field];
    return {
      name: address.name,
      kubernetesVersion: wanted.kubernetesVersion ?? notKnown,
      stableId: place ? stableId(place.compartmentId, place.region, marker) : notKnown,
      ...(changes("endpoint") && {
        server: notKnown,
        isPublic: wanted.endpoint === notKnown ? notKnown : wanted.endpoint === "Public",
      }),
      ...(changes("oidcDiscovery") && { oidcIssuerUrl: notKnown }),
    };
  },

  check: checkCluster,

  async converge(target, context) {
    const { address, desired, current } = target;
    const { region, compartmentId, name } = address;
    const api = await apiFor(context, "oke", region);
    const creates = !current || current.lifecycleState === "CREATING";
    const verb = creates ? "create" : isLeaving(current) ? "delete" : "update";
    const work = { region, action: `${verb} the cluster`, needsGrants: creates };
    if (current && activityOf(current)) return joinWork(api, work, current);
    if (current?.neverRan) {
      await api.remove("clusters", current);
      return waiting("OKE to delete the failed cluster");
    }
    const freeformTags = clusterTags(desired, undefined, context.marker);
    const create = () => createOnce(api, "clusters", { name, compartmentId, freeformTags, ...createBody(desired) });
    return operate(work, context, current ? () => update(api, target, current) : create);
  },

  async remove({ region, compartmentId }, current, context) {
    const api = await apiFor(context, "oke", region);
    const work = { region, action: "delete the cluster" };
    if (activityOf(current)) return joinRemoval(api, work, current);
    const pools = await api.listLive<Item>("nodePools", { compartmentId, clusterId: current.id });
    if (pools.length === 0) return operate(work, context, () => api.remove("clusters", current));
    // Pods have nowhere to go, so a drain would only sit out every disruption budget.
    const undrained = { overrideEvictionGraceDuration: "PT0M", isForceDeletionAfterOverrideGraceDuration: "true" };
    for (const pool of pools) if (!isLeaving(pool)) await api.remove("nodePools", pool, undrained);
    return waiting("OKE to delete the cluster's pools", { cause: pools.map(({ name }) => name).join(", ") });
  },

  place: placeOf,
};

/** One sort of change a step, since each is an operation of its own in OKE. The marker goes first. */
function update(
  api: Api,
  { address, desired, fields }: Target<Address, ClusterDesired, OkeCluster>,
  current: OkeCluster,
) {
  const { spec } = desired;
  const changed = (...names: string[]) => fields.some(({ field }) => names.includes(field));
  const isLabel = ({ field, marks }: FieldChange) => marks || field === "name" || field.startsWith("tags.");
  const put = (body: object) => api.send("PUT", ["clusters", current.id], { body, headers: unchangedSince(current) });
  if (fields.some(isLabel))
    return put({ name: address.name, freeformTags: clusterTags(desired, current, api.context.marker) });
  if (changed("type")) return put({ type: clusterTypes[spec.type] });
  if (changed("kubernetesVersion")) return put({ kubernetesVersion: spec.kubernetesVersion });
  if (changed("oidcDiscovery")) return put({ options: discoveryOptions(desired, current) });
  const options = { body: endpointConfig(desired, current), headers: unchangedSince(current) };
  return api.send("POST", ["clusters", current.id, "actions", "updateEndpointConfig"], options);
}
