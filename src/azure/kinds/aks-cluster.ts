import { mapValues } from "../../common/records.ts";
import type { Kind } from "../../engine/kind.ts";
import type { Resource } from "../../engine/resource.ts";
import type { Scope } from "../../engine/scope.ts";
import type { Inputs, Value } from "../../engine/value.ts";
import { existingCluster, workloadIdentityFeature } from "../aks/cluster-reference.ts";
import { addKubeletGrants } from "../aks/derived-grants.ts";
import { clusterType } from "../aks/model.ts";
import { type ClusterOutputs, type ClusterProvided, clusterOutputsSchema } from "../aks/outputs.ts";
import { poolPart } from "../aks/pool-body.ts";
import { type ClusterSpec, clusterProblems, clusterSpec, subscriptionsNamed } from "../aks/spec.ts";
import { normalLocation } from "../fields.ts";
import { sweepGrants } from "../grants/sweep.ts";
import { referencedGroup } from "../group-reference.ts";
import { childId } from "../ids.ts";
import { type InCloud, ownCloud } from "../manifest-reference.ts";
import { readExisting } from "../references.ts";
import { aksCluster as clusterResource } from "../resources/aks-cluster.ts";
import { aksPool, sweepPools } from "../resources/aks-pool.ts";
import { addRegistration } from "../resources/provider-registration.ts";

export const aksCluster: Kind<ClusterSpec, ClusterOutputs, ClusterProvided & InCloud> = {
  name: "AksCluster",
  description: "An AKS cluster with its pools, and the grants that its spec implies.",
  spec: clusterSpec,
  outputs: clusterOutputsSchema,
  validate: clusterProblems,

  expand(spec, scope) {
    const name = spec.azureName ?? scope.manifest.name;
    const group = referencedGroup(scope, spec.resourceGroup, "spec.resourceGroup");
    const { kubernetesVersion, nodeResourceGroup, pools, tags } = spec;
    const location = spec.location ? normalLocation(spec.location) : group.get("location");
    const askers = scope.askedFor(workloadIdentityFeature);
    const workloadIdentity = spec.workloadIdentity ?? askers.map((titles) => titles.length > 0 || undefined);
    const cluster = scope.add(clusterResource, {
      part: "cluster",
      label: `AKS cluster ${name}`,
      field: spec.azureName ? "spec.azureName" : "metadata.name",
      after: [addRegistration(scope, clusterType, group.get("id"))],
      address: { id: group.get("id").map((groupId) => childId(groupId, clusterType, name)) },
      desired: {
        location,
        kubernetesVersion,
        nodeResourceGroup,
        pools,
        tags,
        askers,
        workloadIdentity,
        subscriptions: subscriptionsNamed(spec),
      },
    });
    addPools(scope, spec, cluster.output("liveId"));
    addKubeletGrants(scope, spec, { get: (key) => cluster.output(key) });
    sweepGrants(scope, { anchor: cluster.output("id"), subscriptions: cluster.output("grantSubscriptions") });
    const outputs = mapValues(clusterOutputsSchema.shape, (_, key) => cluster.output(key as keyof ClusterOutputs));
    return {
      ...(outputs as Inputs<ClusterOutputs>),
      liveId: cluster.output("liveId"),
      workloadIssuer: cluster.output("workloadIssuer"),
      cloud: ownCloud(scope),
    };
  },

  read: (id, context) => readExisting(existingCluster, id, context),
};

function addPools(scope: Scope, { pools, kubernetesVersion }: ClusterSpec, clusterId: Value<string>): void {
  const systemPools: Resource[] = [];
  // System pools go first: they lead an upgrade, and a pool can give up that mode only when another has it.
  for (const mode of ["System", "User"]) {
    for (const [index, pool] of pools.entries()) {
      if (pool.mode !== mode) continue;
      const resource = scope.add(aksPool, {
        part: poolPart(pool.name),
        label: `node pool ${pool.name}`,
        field: `spec.pools[${index}]`,
        inside: clusterId,
        after: mode === "User" ? systemPools : [],
        address: { clusterId, name: pool.name },
        desired: { pool, kubernetesVersion },
      });
      if (mode === "System") systemPools.push(resource);
    }
  }
  sweepPools(scope, clusterId);
}
