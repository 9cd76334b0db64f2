import { z } from "zod";
import type { Problem } from "../../common/problem.ts";
import { reference } from "../../engine/reference.ts";
import { groupNameField, locationField, tagProblems, tagsField } from "../fields.ts";
import { groupReference } from "../group-reference.ts";
import { resourceIdSchema, subscriptionIn } from "../ids.ts";
import { mostGrantSubscriptions } from "./grant-subscriptions.ts";
import { registryIdSchema } from "./registry.ts";

export const podIdentityIdSchema = resourceIdSchema("Microsoft.ManagedIdentity/userAssignedIdentities");
const clusterName = /^[A-Za-z0-9]([A-Za-z0-9_-]{0,61}[A-Za-z0-9])?$/;

const pool = z
  .strictObject({
    name: z
      .string()
      .regex(/^[a-z][a-z0-9]{0,11}$/, "must be 1 to 12 lower-case letters and digits, starting with a letter")
      .describe("The pool's name. A new name makes a new pool, and the old one is then removed."),
    mode: z.enum(["System", "User"]).default("User").describe("System pools run the cluster's own pods."),
    vmSize: z
      .string()
      .regex(/^\w+$/, "must be a VM size such as Standard_D4s_v5")
      .describe("The VM size, such as Standard_D4s_v5. It cannot change: rename the pool to move to another."),
    count: z.int().min(0).max(1000).default(1).describe("The number of nodes."),
  })
  .describe("A pool of Linux nodes.");

export const clusterSpec = z
  .strictObject({
    azureName: z
      .string()
      .regex(clusterName, "must be 1 to 63 letters, digits, - and _, with a letter or digit at each end")
      .optional()
      .describe("The name in Azure, where it differs from the manifest's."),
    resourceGroup: groupReference("The group that holds the cluster."),
    location: locationField.optional().describe("The Azure region; by default the group's. It cannot change."),
    kubernetesVersion: z
      .string()
      .regex(/^1\.[0-9]+(\.[0-9]+)?$/, 'must look like "1.35" or "1.35.7"')
      .optional()
      .describe(
        "The version of the control plane and the pools, in quotes. When unset, AKS chooses and it is left alone.",
      ),
    nodeResourceGroup: groupNameField
      .max(80)
      .optional()
      .describe(
        "The name of the group that AKS makes for the nodes; by default MC_GROUP_NAME_LOCATION. It cannot change.",
      ),
    pools: z.array(pool).min(1).max(100).describe("The node pools; at least one has mode System."),
    pullFrom: z
      .array(reference("A container registry.", { id: registryIdSchema }))
      .max(100)
      .default([])
      .describe("Registries that the nodes may pull from. Each derives a grant for the kubelet identity."),
    aadPodIdentity: z
      .strictObject({
        identities: z
          .array(reference("A user-assigned identity.", { id: podIdentityIdSchema }))
          .max(200)
          .default([])
          .describe("Pod identities that are kept outside the node resource group."),
      })
      .optional()
      .describe("Derives the grants that aad-pod-identity needs for the kubelet identity. Write {} for the basic two."),
    workloadIdentity: z
      .boolean()
      .optional()
      .describe("Lets pods sign in to Entra. When unset, it is turned on if another manifest needs it."),
    tags: tagsField,
  })
  .describe("The cluster's group and pools, at least.");

export type ClusterSpec = z.output<typeof clusterSpec>;
export type PoolSpec = z.output<typeof pool>;

/** The subscriptions of the things outside the cluster on which it gets grants. */
export function subscriptionsNamed({ pullFrom, aadPodIdentity }: ClusterSpec): string[] {
  const ids = [...pullFrom, ...(aadPodIdentity?.identities ?? [])].map(({ id }) => id ?? "");
  return [...new Set(ids.flatMap((id) => subscriptionIn(id) ?? []))].sort();
}

export function clusterProblems(spec: ClusterSpec, name: string): Problem[] {
  const problems = tagProblems(spec.tags);
  const refuse = (field: string, message: string, fix: string) =>
    problems.push({ code: "invalid-value", message, fix, field });
  if (!spec.azureName && !clusterName.test(name)) {
    refuse("metadata.name", `AKS refuses the name "${name}".`, "Drop the period, or set spec.azureName.");
  }
  if (!spec.pools.some(({ mode }) => mode === "System")) {
    refuse(
      "spec.pools",
      "No pool has mode System.",
      "Set mode: System on the pool that is to run the cluster's own pods.",
    );
  }
  spec.pools.forEach(({ name, mode, count }, index) => {
    if (spec.pools.findIndex((other) => other.name === name) < index) {
      refuse(`spec.pools[${index}].name`, `Two pools are named "${name}".`, "Rename or remove one of them.");
    }
    if (mode === "System" && count === 0)
      refuse(`spec.pools[${index}].count`, "A System pool needs a node.", "Write 1 or more.");
  });
  if (subscriptionsNamed(spec).length > mostGrantSubscriptions) {
    const message = `The cluster's grants span more than ${mostGrantSubscriptions} subscriptions.`;
    refuse("spec.pullFrom", message, "Write the others as AzureRoleAssignment manifests.");
  }
  return problems;
}
