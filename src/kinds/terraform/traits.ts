// What the Terraform provider must know about particular kinds, and cannot read from their schemas.

/** Further names for outputs, so that expressions written for other providers keep working. */
export const outputAliases: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  AksCluster: { "kubeletIdentity.resourceId": "user_assigned_identity_id" },
};

/**
 * The fields that say where the main object is, or that it cannot change. One that is unknown in a plan forces
 * a replacement. For known values the engine is asked instead.
 */
export const fixedInputs: Readonly<Record<string, readonly string[]>> = {
  AzureResourceGroup: ["azureName", "location"],
  AzureIdentity: ["azureName", "resourceGroup", "location"],
  AzureRoleAssignment: ["principal", "role", "scope"],
  AzureResource: ["azureName", "type", "parent", "location"],
  AksCluster: ["azureName", "resourceGroup", "location", "nodeResourceGroup", "kubeletIdentity"],
  OciNetwork: ["compartment", "region", "vcn", "cidrs", "dnsLabel"],
  OciPolicy: ["ociName", "compartment"],
  OkeCluster: ["compartment", "region", "network", "kms.secretsKey"],
  FluxBootstrap: ["cluster", "git.url", "git.branch", "git.path", "flux.namespace"],
};

/** Fields that no object shows, and that a refresh or a destroy needs. An import's state must not outlast them. */
export const unreadInputs: Readonly<Record<string, readonly string[]>> = {
  OkeCluster: ["iam"],
  FluxBootstrap: [
    "uninstall",
    "cluster.kubeconfig",
    "git.secretRef",
    "git.caSecretRef",
    "git.auth.secretRef",
    "git.commit",
    "flux.registrySecretRef",
  ],
};

/**
 * An update keeps an object's outputs, or whatever refers to them would be replaced. These are the exceptions:
 * each output with the spec fields that can change it. `true` stands for any update, and is
 * assumed for a list, a map or free-form data that is not named here.
 */
export const movingOutputs: Readonly<Record<string, Readonly<Record<string, readonly string[] | true>>>> = {
  AksCluster: { controlPlaneIdentity: ["kms", "kubeletIdentity"] },
  OkeCluster: { server: ["endpoint"], oidcIssuerUrl: ["oidcDiscovery"], poolIds: ["pools"] },
  FluxBootstrap: {
    revision: true,
    url: ["git"],
    branch: ["git.branch"],
    path: ["git.path"],
    version: ["flux.version"],
    publicKey: ["git.auth"],
    keyFingerprint: ["git.auth"],
    clientId: ["git.auth"],
  },
};

/**
 * Findings that another resource of the same apply may yet mend, as when it creates the thing that is missing.
 * A plan shows them as warnings. The apply checks again.
 */
export const mendableCodes: readonly string[] = [
  "reference-not-found",
  "git-repository-missing",
  "git-branch-missing",
  "no-issuer",
  "kubeconfig-invalid",
  "group-not-empty",
];

/** The same for any finding on these fields, which is about what the object that they refer to holds at present. */
export const mendableFields: Readonly<Record<string, readonly string[]>> = {
  OkeCluster: ["spec.network"],
};
