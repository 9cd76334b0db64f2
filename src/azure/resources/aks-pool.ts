import { diffFields } from "../../engine/diff.ts";
import { absent, type ResourceType } from "../../engine/resource-type.ts";
import type { Marked, Scope } from "../../engine/scope.ts";
import { ownershipByTags } from "../../engine/tags.ts";
import { ifKnown, type Value } from "../../engine/value.ts";
import { aksApi, clusterType, type Pool, repairField, unchangedSince } from "../aks/model.ts";
import { poolPart, poolProperties } from "../aks/pool-body.ts";
import type { PoolSpec } from "../aks/spec.ts";
import { versionAsAsked } from "../aks/versions.ts";
import { type Arm, armFor } from "../arm/client.ts";
import { activity, awaitActivity, operate } from "../arm/operations.ts";
import { checkAction } from "../arm/permissions.ts";
import { placeOf } from "../arm/place.ts";

interface Address {
  readonly clusterId: string;
  readonly name: string;
}

interface Desired {
  readonly pool: PoolSpec;
  readonly kubernetesVersion: string | undefined;
}

const pathOf = ({ clusterId, name }: Address) => ({ path: `${clusterId}/agentPools/${name}`, apiVersion: aksApi });

export const aksPool: ResourceType<Address, Desired, Pool, object> = {
  name: "azure/aks-pool",

  async observe(address, context) {
    const pool = await (await armFor(context)).get<Pool>(pathOf(address));
    if (!pool) return absent;
    const { tags, provisioningState } = pool.properties;
    const pending = activity(provisioningState);
    return { ...ownershipByTags(tags, context.marker), id: pool.id.toLowerCase(), state: pool, pending };
  },

  diff({ desired, current }) {
    const { mode, vmSize, count } = ifKnown(desired.pool) ?? {};
    const now = current?.properties;
    const { kubernetesVersion } = desired;
    const wanted = { mode, vmSize, count: now?.enableAutoScaling ? undefined : count, kubernetesVersion };
    const seen = now && {
      mode: now.mode,
      vmSize: now.vmSize?.toLowerCase() === vmSize?.toLowerCase() ? vmSize : now.vmSize,
      count: now.count,
      kubernetesVersion: versionAsAsked(now.currentOrchestratorVersion ?? now.orchestratorVersion, kubernetesVersion),
    };
    return [...diffFields(wanted, seen, ["vmSize"]), ...repairField(now?.provisioningState)];
  },

  outputs: () => ({}),

  check: ({ action, address }, context) =>
    checkAction(context, `${clusterType}/agentPools`, action, ifKnown(address.clusterId)),

  async converge({ address, desired, current, fields }, context) {
    const busy = activity(current?.properties.provisioningState);
    if (busy) return awaitActivity("the pool", busy);
    const upgrades = fields.some(({ field }) => field === "kubernetesVersion");
    const properties = {
      ...poolProperties(desired.pool, context.marker, current?.properties),
      ...(upgrades && { orchestratorVersion: desired.kubernetesVersion }),
    };
    const options = { body: { properties }, headers: unchangedSince(current?.properties) };
    const write = (await armFor(context)).send("PUT", pathOf(address), options);
    return operate(current ? "update the pool" : "create the pool", write);
  },

  async remove(address, current, context) {
    if (current.properties.provisioningState === "Deleting") return awaitActivity("the pool", "Deleting");
    return operate("delete the pool", (await armFor(context)).send("DELETE", pathOf(address)));
  },

  // AKS runs one operation on a cluster at a time.
  queue: ({ clusterId }) => clusterId.toLowerCase(),
  place: ({ clusterId }, context) => placeOf(clusterId, context),
};

/** Finds pools that left the spec. One that somebody added by hand has no marker, and stays. */
export function sweepPools(scope: Scope, clusterId: Value<string>): void {
  scope.sweep<{ clusterId: string }>({
    where: { clusterId },
    inside: clusterId,
    async list(where, context) {
      const ours = (pool: Pool) =>
        ownershipByTags(pool.properties.tags, { ...context.marker, part: poolPart(pool.name) }).status === "ours";
      return (await listPools(await armFor(context), where.clusterId)).filter(ours).map(
        ({ id, name }): Marked => ({
          type: aksPool as ResourceType,
          id: id.toLowerCase(),
          part: poolPart(name),
          label: `node pool ${name}`,
          address: { ...where, name },
        }),
      );
    },
  });
}

async function listPools(arm: Arm, clusterId: string): Promise<Pool[]> {
  return (await arm.list<Pool>({ path: `${clusterId}/agentPools`, apiVersion: aksApi })) ?? [];
}
