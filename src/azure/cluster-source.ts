import type { Problem } from "../common/problem.ts";
import type { Reference } from "../engine/reference.ts";
import type { ResourceType } from "../engine/resource-type.ts";
import type { Scope } from "../engine/scope.ts";
import { done } from "../engine/step.ts";
import { ifKnown, Value } from "../engine/value.ts";
import type { Cluster, ClusterSource } from "../kube/cluster.ts";
import { clusterReference, referencedCluster, workloadIdentityFeature } from "./aks/cluster-reference.ts";
import { connectToCluster } from "./aks/connection.ts";
import { clusterType } from "./aks/model.ts";
import type { ClusterProvided } from "./aks/outputs.ts";
import { checkPermission } from "./arm/permissions.ts";
import { groupIn, nameIn } from "./ids.ts";
import type { AzureReferenced } from "./manifest-reference.ts";
import { requireValue } from "./requirement.ts";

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
    // A given id stays known after the cluster is gone, and so leads to what was derived for it.
    const id = selector.id ? Value.of(selector.id) : cluster.get("id");
    return {
      // Azure spells one id in more than one way.
      id: id.map((known) => known.toLowerCase()),
      // Made on first use: a manifest that wants only the issuer needs no right to the API.
      get cluster() {
        return addAccess(scope, cluster, field);
      },
      issuer() {
        cluster.ask(workloadIdentityFeature);
        const outcome = cluster.get("workloadIssuer").map((issuer) => issuer ?? noWorkloadIdentity(selector));
        return requireValue(scope, "issuer", field, outcome);
      },
    };
  },
};

function addAccess(scope: Scope, cluster: AzureReferenced<ClusterProvided>, field: string): Value<Cluster> {
  return scope
    .add(access, {
      part: "cluster-access",
      label: "access to the cluster",
      field,
      inside: cluster.container,
      address: { id: cluster.get("id"), fqdn: cluster.get("fqdn") },
      desired: {},
    })
    .output("cluster");
}

function noWorkloadIdentity({ ref, id = "" }: Reference): Problem {
  const command = `az aks update --resource-group ${nameIn(groupIn(id) ?? "")} --name ${nameIn(id)} --enable-oidc-issuer --enable-workload-identity`;
  return {
    code: "no-issuer",
    message: `The cluster ${ref ?? id} has workload identity turned off, so its pods cannot sign in to Entra.`,
    fix: ref ? `Set spec.workloadIdentity: true in AksCluster/${ref}.` : `Turn it on: ${command}`,
  };
}
