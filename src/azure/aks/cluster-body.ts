import type { Marker } from "../../engine/marker.ts";
import { mergeTags, type Tags } from "../../engine/tags.ts";
import { nameIn, subscriptionIn } from "../ids.ts";
import { grantSubscriptions, grantSubscriptionsTag } from "./grant-subscriptions.ts";
import type { Cluster } from "./model.ts";
import { poolProperties } from "./pool-body.ts";
import type { PoolSpec } from "./spec.ts";
import { versionAsAsked } from "./versions.ts";

export interface ClusterDesired {
  readonly location: string;
  readonly kubernetesVersion: string | undefined;
  readonly nodeResourceGroup: string | undefined;
  readonly pools: readonly PoolSpec[];
  readonly tags: Tags;
  readonly workloadIdentity: boolean | undefined;
  readonly askers: readonly string[];
  /** Where the spec asks for grants. */
  readonly subscriptions: readonly string[];
}

export function otherSubscriptions(clusterId: string, subscriptions: readonly string[]): string[] {
  return subscriptions.filter((subscription) => subscription !== subscriptionIn(clusterId));
}

/** An update sends back all that was read, so settings that the manifest does not model survive. */
export function clusterBody(id: string, desired: ClusterDesired, current: Cluster | undefined, marker: Marker) {
  const subscriptions = grantSubscriptions(current?.tags, otherSubscriptions(id, desired.subscriptions));
  const tags = { ...mergeTags(current?.tags, desired.tags, marker), ...grantSubscriptionsTag(subscriptions) };
  const enabled = desired.workloadIdentity;
  const federated =
    enabled === undefined
      ? {}
      : {
          securityProfile: { ...current?.properties.securityProfile, workloadIdentity: { enabled } },
          ...(enabled && { oidcIssuerProfile: { enabled } }),
        };
  if (!current) {
    const made = newCluster(nameIn(id), desired, marker);
    return { ...made, properties: { ...made.properties, ...federated }, tags };
  }
  const { properties } = current;
  const asked = desired.kubernetesVersion;
  const upgrades = asked && versionAsAsked(properties.currentKubernetesVersion, asked) !== asked;
  // The pools go back with their own versions, so this upgrades the control plane alone.
  return {
    ...current,
    tags,
    properties: { ...properties, ...federated, ...(upgrades && { kubernetesVersion: asked }) },
  };
}

function newCluster(name: string, desired: ClusterDesired, marker: Marker) {
  const { location, kubernetesVersion, nodeResourceGroup, pools } = desired;
  const systemFirst = pools.toSorted((a, b) => Number(b.mode === "System") - Number(a.mode === "System"));
  const properties: Cluster["properties"] = {
    dnsPrefix: name.replaceAll("_", "-").slice(0, 54).replace(/-+$/, ""),
    kubernetesVersion,
    nodeResourceGroup,
    agentPoolProfiles: systemFirst.map((pool) => ({ name: pool.name, ...poolProperties(pool, marker) })),
  };
  return { location, identity: { type: "SystemAssigned" }, properties };
}
