import { aksClusterSource } from "../azure/cluster-source.ts";
import { entraFederation } from "../azure/federation.ts";
import { aksCluster } from "../azure/kinds/aks-cluster.ts";
import { azureIdentity } from "../azure/kinds/azure-identity.ts";
import { azureResource } from "../azure/kinds/azure-resource.ts";
import { azureResourceGroup } from "../azure/kinds/azure-resource-group.ts";
import { azureRoleAssignment } from "../azure/kinds/azure-role-assignment.ts";
import type { Catalog } from "../engine/kind.ts";
import { fluxBootstrap } from "../flux/kinds/flux-bootstrap.ts";
import type { ClusterSource } from "../kube/cluster.ts";
import { kubeconfigSource } from "../kube/kubeconfig-source.ts";
import { okeClusterSource } from "../oci/cluster-source.ts";
import { ociNetwork } from "../oci/kinds/oci-network.ts";
import { ociPolicy } from "../oci/kinds/oci-policy.ts";
import { okeCluster } from "../oci/kinds/oke-cluster.ts";

/** Every way to name a cluster. */
export const clusterSources: readonly ClusterSource[] = [aksClusterSource, okeClusterSource, kubeconfigSource];

/** Every kind. This is the only place where clouds and Flux meet. */
export const catalog: Catalog = [
  azureResourceGroup,
  azureIdentity([aksClusterSource, okeClusterSource]),
  azureRoleAssignment,
  azureResource,
  aksCluster,
  ociNetwork,
  ociPolicy,
  okeCluster,
  fluxBootstrap(clusterSources, entraFederation),
];
