import { expect, test } from "vitest";
import { checkCluster } from "../../../src/azure/aks/cluster-checks.ts";
import { poolProperties } from "../../../src/azure/aks/pool-body.ts";
import { diffRepair } from "../../../src/azure/aks/repair.ts";
import { describeTagged } from "../../../src/azure/discovery/description.ts";
import { notKnown } from "../../../src/engine/value.ts";

const group = "/subscriptions/s/resourceGroups/g";

// While the id is not known, only the checks that need no request run.
async function findings(field, desired, properties = {}) {
  const proposal = { action: "update", address: { id: notKnown }, fields: [{ field }], current: { properties } };
  const checks = await checkCluster({ ...proposal, desired: { spec: {}, ...desired } });
  return checks.map(({ status, problem }) => `${status} ${problem.code}`);
}

test("a vault with access policies is a warning when the key is set", async () => {
  expect(await findings("kms", { vaultIgnoresRoles: true })).toEqual(["unknown vault-ignores-roles"]);
  expect(await findings("kms", { vaultIgnoresRoles: false })).toEqual([]);
  expect(await findings("tier", { vaultIgnoresRoles: true })).toEqual([]);
});

const kubeletIn = (name) => ({
  nodeResourceGroup: "nodes",
  identityProfile: { kubeletidentity: { resourceId: `/subscriptions/s/resourcegroups/${name}/providers/A.B/c/d` } },
});

test.each([
  ["subnet", { agentPoolProfiles: [{ vnetSubnetID: group }] }, { subnetId: group }],
  ["key", { securityProfile: { azureKeyVaultKms: { enabled: true } } }, { kms: { keyId: "k" } }],
  ["zone", { apiServerAccessProfile: { privateDNSZone: group } }, { dnsZoneId: group }],
  ["kubelet identity", kubeletIn("g"), { kubelet: { id: group } }],
])("a new control-plane identity is refused until the spec states the cluster's %s", async (_, used, stated) => {
  expect(await findings("controlPlaneIdentity", {}, used)).toEqual(["failed grants-would-be-lost"]);
  expect(await findings("controlPlaneIdentity", stated, used)).toEqual([]);
  expect(await findings("tier", {}, used)).toEqual([]);
});

test("the kubelet identity that AKS made needs no grant", async () => {
  expect(await findings("controlPlaneIdentity", {}, kubeletIn("nodes"))).toEqual([]);
});

test("a failed cluster is not sent again with a pool that the manifest has corrected", () => {
  const marker = { stack: "s", namespace: "n", kind: "AksCluster", name: "c", part: "", manager: "cli" };
  const pool = { name: "a", mode: "System", vmSize: "Standard_D4s_v5", count: 90 };
  const failedWith = (identityProfile) => ({
    id: group,
    identity: { type: "SystemAssigned" },
    properties: {
      provisioningState: "Failed",
      identityProfile,
      agentPoolProfiles: [{ name: "a", ...poolProperties(pool, marker), provisioningState: "Failed" }],
    },
  });
  const [unborn, live] = [
    failedWith(),
    failedWith({ kubeletidentity: { clientId: "c", objectId: "o", resourceId: "r" } }),
  ];
  for (const cluster of [unborn, live])
    expect(diffRepair([pool], cluster)).toMatchObject([{ field: "provisioningState" }]);
  for (const correction of [{ count: 2 }, { vmSize: "Standard_D2s_v5" }, { name: "b" }]) {
    expect(diffRepair([{ ...pool, ...correction }], live)).toEqual([]);
    expect(diffRepair([{ ...pool, ...correction }], unborn)).toMatchObject([{ field: "pools", immutable: true }]);
  }
});

test("import and prune leave out the tags that a manifest may not state", () => {
  const tags = { env: "prod", "hidden-link:/subscriptions/s": "Resource", "garboard-tags": "b77349" };
  expect(describeTagged("AzureResourceGroup", { id: group, tags }, {}).spec).toEqual({ tags: { env: "prod" } });
});
