import { randomBytes, randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Call } from "../arm/call.ts";
import { notSimulated } from "../arm/errors.ts";
import { aksError, changeNotAllowed, invalidParameter, keptFields } from "./errors.ts";
import type { Cluster, ClusterBody, ClusterProperties } from "./model.ts";
import { settledNetwork } from "./network-settings.ts";
import { defaultVersion, minorOf, resolveControlPlaneVersion } from "./versions.ts";

type Requested = ClusterBody["properties"];

const fixed = ["dnsPrefix", "fqdnSubdomain", "nodeResourceGroup", "enableRBAC", "diskEncryptionSetID"];
const fixedAccess = ["enablePrivateCluster", "privateDNSZone"];

const defaults = {
  enableRBAC: true,
  supportPlan: "KubernetesOfficial",
  autoUpgradeProfile: { nodeOSUpgradeChannel: "NodeImage" },
  securityProfile: {},
  storageProfile: {
    diskCSIDriver: { enabled: true },
    fileCSIDriver: { enabled: true },
    snapshotController: { enabled: true },
  },
  workloadAutoScalerProfile: {},
  metricsProfile: { costAnalysis: { enabled: false } },
  nodeProvisioningProfile: { mode: "Manual", defaultNodePools: "Auto" },
  bootstrapProfile: { artifactSource: "Direct" },
};

/** The cluster's properties once the request is accepted. A setting that an update leaves out goes back to its default. */
export function settledProperties(
  call: Call,
  location: string,
  body: ClusterBody,
  before?: Cluster,
): ClusterProperties {
  const { agentPoolProfiles: _pools, ...requested } = body.properties;
  const old = before?.properties;
  refuseUnsimulated(body, old);
  const kubernetesVersion = requested.kubernetesVersion || old?.kubernetesVersion || defaultVersion;
  const currentKubernetesVersion = resolveControlPlaneVersion(kubernetesVersion, old?.currentKubernetesVersion);
  const upgrades = currentKubernetesVersion !== old?.currentKubernetesVersion;
  return {
    ...defaults,
    ...requested,
    ...(old ? keptNames(requested, old) : newNames(call, location, requested)),
    provisioningState: !old ? "Creating" : upgrades ? "Upgrading" : "Updating",
    powerState: { code: "Running" },
    kubernetesVersion,
    currentKubernetesVersion,
    maxAgentPools: 100,
    servicePrincipalProfile: servicePrincipal(body, before),
    identityProfile: old?.identityProfile,
    networkProfile: settledNetwork(requested.networkProfile, old?.networkProfile),
    oidcIssuerProfile: oidcIssuer(call, location, requested, old?.oidcIssuerProfile, kubernetesVersion),
  };
}

function refuseUnsimulated({ identity, properties }: ClusterBody, old?: ClusterProperties): void {
  const kubelet = properties.identityProfile?.kubeletidentity;
  if (identity?.type === "UserAssigned" || (kubelet && !old)) throw notSimulated("clusters with their own identities");
  if (properties.securityProfile?.azureKeyVaultKms?.enabled) throw notSimulated("KMS encryption");
  if (properties.aadProfile) throw notSimulated("Entra sign-in to a cluster");
  if (kubelet && !isDeepStrictEqual(kubelet, old?.identityProfile?.kubeletidentity)) {
    throw notSimulated("a change of kubelet identity");
  }
  if (properties.disableLocalAccounts) {
    throw aksError(400, "BadRequest", "disableLocalAccounts can only be set on a cluster with Entra integration.");
  }
}

function newNames({ cloud, target }: Call, location: string, { dnsPrefix = "", ...requested }: Requested) {
  if (!/^[a-z0-9]([\w-]{0,61}[a-z0-9])?$/i.test(target.name)) {
    throw invalidParameter("resourceName", "Use 1 to 63 letters, digits, '-' and '_', with neither sign at an end.");
  }
  if (!/^[a-z0-9]([a-z0-9-]{0,52}[a-z0-9])?$/i.test(dnsPrefix)) {
    throw invalidParameter("dnsPrefix", "Use 1 to 54 letters, digits and '-', with no '-' at an end.");
  }
  const nodeResourceGroup = requested.nodeResourceGroup || `MC_${target.group}_${target.name}_${location}`;
  if (nodeResourceGroup.length > 80) {
    throw invalidParameter("nodeResourceGroup", `'${nodeResourceGroup}' is longer than 80 characters.`);
  }
  if (cloud.store.get(cloud.groupId(nodeResourceGroup))) {
    throw invalidParameter("nodeResourceGroup", `The resource group '${nodeResourceGroup}' already exists.`);
  }
  const host = `${dnsPrefix.toLowerCase()}-${randomBytes(4).toString("hex")}`;
  const domain = `hcp.${location}.${cloud.profile.clusterDomain}`;
  const resourceUID = randomBytes(12).toString("hex");
  return { nodeResourceGroup, fqdn: `${host}.${domain}`, azurePortalFQDN: `${host}.portal.${domain}`, resourceUID };
}

function keptNames(requested: Requested, old: ClusterProperties) {
  const [access = {}, oldAccess] = [requested.apiServerAccessProfile, old.apiServerAccessProfile];
  const keptAccess = keptFields(fixedAccess, oldAccess ?? {}, access, "apiServerAccessProfile.");
  const { nodeResourceGroup, fqdn, azurePortalFQDN, resourceUID } = old;
  return {
    ...keptFields(fixed, old, requested, ""),
    ...(oldAccess && { apiServerAccessProfile: { ...access, ...keptAccess } }),
    ...{ nodeResourceGroup, fqdn, azurePortalFQDN, resourceUID },
  };
}

function servicePrincipal({ identity, properties }: ClusterBody, before?: Cluster): unknown {
  if (identity?.type === "SystemAssigned") return { clientId: "msi" };
  if (before?.identity) throw changeNotAllowed("identity");
  if (before) return before.properties.servicePrincipalProfile;
  const { clientId, secret } = properties.servicePrincipalProfile ?? {};
  if (clientId && secret) return { clientId };
  throw invalidParameter("servicePrincipalProfile", "A cluster needs an identity, or a client id and its secret.");
}

function oidcIssuer(
  { cloud }: Call,
  location: string,
  requested: Requested,
  old: ClusterProperties["oidcIssuerProfile"] | undefined,
  version: string,
) {
  const enabled = requested.oidcIssuerProfile?.enabled ?? old?.enabled ?? minorOf(version) >= 34;
  if (old?.enabled && !enabled) throw aksError(400, "BadRequest", "The OIDC issuer cannot be disabled.");
  if (requested.securityProfile?.workloadIdentity?.enabled && !enabled) {
    throw aksError(400, "BadRequest", "Workload identity requires the OIDC issuer to be enabled.");
  }
  if (!enabled) return { enabled };
  const issuerURL = `https://${location}.${cloud.profile.issuerDomain}/${cloud.ids.tenant}/${randomUUID()}/`;
  return { enabled, issuerURL: old?.issuerURL ?? issuerURL };
}
