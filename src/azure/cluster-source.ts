import type { Reference } from "../engine/reference.ts";
import type { ResourceType } from "../engine/resource-type.ts";
import { done } from "../engine/step.ts";
import { ifKnown } from "../engine/value.ts";
import type { Cluster, ClusterSource } from "../kube/cluster.ts";
import { clusterReference, referencedCluster } from "./aks/cluster-reference.ts";
import { connectToCluster } from "./aks/connection.ts";
import { clusterType } from "./aks/model.ts";
import { checkPermission } from "./arm/permissions.ts";

/** The way into a cluster. It is a resource so that the caller's right to it is checked before the cluster is made. */
const access: ResourceType<{ id: string; fqdn: string }, object, undefined, { cluster: Cluster }> = {
  name: "azure/aks-access",
  readsOnly: true,
  observe: async ({ id }) => ({ status: "met", id: `access ${id}`, state: undefined }),
  diff: () => [],
  outputs: (_, { id, fqdn }) => ({ cluster: { connect: (context) => connectToCluster(id, fqdn, context) } }),
  async check({ address, action }, context) {
    const id = ifKnown(address.id);
    return id && action === "create"
      ? [await checkPermission(context, `${clusterType}/listClusterAdminCredential/action`, id)]
      : [];
  },
  converge: async () => done,
};

export const aksClusterSource: ClusterSource<Reference> = {
  key: "aks",
  schema: clusterReference("An AKS cluster."),
  select(selector, scope, field) {
    const cluster = referencedCluster(scope, selector, field);
    const way = scope.add(access, {
      part: "cluster-access",
      label: "access to the cluster",
      field,
      inside: cluster.get("liveId"),
      address: { id: cluster.get("id"), fqdn: cluster.get("fqdn") },
      desired: {},
    });
    // Azure spells one id in more than one way.
    return { id: cluster.get("id").map((id) => id.toLowerCase()), cluster: way.output("cluster") };
  },
};
