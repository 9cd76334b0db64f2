import { afterAll, beforeAll, expect, test } from "vitest";
import { clusterId, groupId, subscription } from "../support/azure.ts";
import { startSandbox } from "../support/sandbox.ts";
import { terraformProject } from "../support/tofu.ts";

const manifests = `
apiVersion: garboard.dev/v1alpha1
kind: AzureResourceGroup
metadata: { name: ours }
spec: { location: westeurope }
---
apiVersion: garboard.dev/v1alpha1
kind: AksCluster
metadata: { name: ours }
spec:
  resourceGroup: { ref: ours }
  pools: [{ name: system, mode: System, vmSize: Standard_D4s_v5, count: 1 }]
`;

// The provider block is empty: its sign-in and its route to the sandbox come from the environment.
const configuration = `
terraform {
  required_providers {
    azurerm = { source = "registry.terraform.io/hashicorp/azurerm" }
  }
}
provider "azurerm" {
  features {}
}
resource "azurerm_resource_group" "theirs" {
  name     = "theirs"
  location = "westeurope"
}
resource "azurerm_user_assigned_identity" "theirs" {
  name                = "theirs"
  location            = azurerm_resource_group.theirs.location
  resource_group_name = azurerm_resource_group.theirs.name
}
resource "azurerm_kubernetes_cluster" "theirs" {
  name                = "theirs"
  location            = azurerm_resource_group.theirs.location
  resource_group_name = azurerm_resource_group.theirs.name
  dns_prefix          = "theirs"
  oidc_issuer_enabled = true
  default_node_pool {
    name       = "system"
    vm_size    = "Standard_D4s_v5"
    node_count = 2
    upgrade_settings {
      max_surge = "10%"
    }
  }
  identity {
    type         = "UserAssigned"
    identity_ids = [azurerm_user_assigned_identity.theirs.id]
  }
}
resource "azurerm_role_assignment" "theirs" {
  scope                = "${groupId("platform")}"
  role_definition_name = "Reader"
  principal_id         = azurerm_user_assigned_identity.theirs.principal_id
}
data "azurerm_kubernetes_cluster" "ours" {
  name                = "ours"
  resource_group_name = "ours"
}
output "ours" {
  value = data.azurerm_kubernetes_cluster.ours.kubelet_identity[0]
}
output "theirs" {
  value = azurerm_kubernetes_cluster.theirs.kubelet_identity[0]
}
output "assignment" {
  value = azurerm_role_assignment.theirs.id
}
`;

let box;
let file;
let project;
let outputs;
beforeAll(async () => {
  box = await startSandbox();
  file = box.file("ours.yaml", manifests);
  expect(await box.garboard(["apply", "-f", file, "--yes"])).toMatchObject({ code: 0 });
  project = await terraformProject(box, { "main.tf": configuration });
  await project.must("apply", "-auto-approve");
  outputs = await project.output();
});
afterAll(() => box?.stop());

/** Garboard's kubelet identity under azurerm's names. */
async function kubeletIdentity(...args) {
  const { code, stdout, stderr } = await box.garboard(["output", ...args, "--json"]);
  expect(code, stderr).toBe(0);
  const { clientId, objectId, resourceId } = JSON.parse(stdout).kubeletIdentity;
  return { client_id: clientId, object_id: objectId, user_assigned_identity_id: resourceId };
}

test("the provider creates a group, an identity, a cluster and a role assignment", async () => {
  const ids = (await box.inventory()).map(({ id }) => id.toLowerCase());
  const identity = `${groupId("theirs")}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/theirs`;
  for (const id of [groupId("theirs"), identity, clusterId("theirs", "theirs"), outputs.assignment]) {
    expect(ids).toContain(id.toLowerCase());
  }
});

test("its next plan is empty", async () => {
  expect(await project.must("plan", "-detailed-exitcode")).toContain("No changes.");
});

test("its data source reads Garboard's cluster with the kubelet identity that Garboard outputs", async () => {
  expect(outputs.ours.user_assigned_identity_id).toContain(`${subscription}/resourceGroups/MC_ours_`);
  expect(await kubeletIdentity("-f", file, "AksCluster/ours")).toEqual(outputs.ours);
});

test("Garboard reads the provider's cluster", async () => {
  expect(outputs.theirs.object_id).not.toBe(outputs.ours.object_id);
  expect(await kubeletIdentity("AksCluster", "--id", clusterId("theirs", "theirs"))).toEqual(outputs.theirs);
});

test("the provider's cluster imports into a manifest whose adoption changes only markers", async () => {
  const { stdout: input } = await box.garboard(["import", "--id", clusterId("theirs", "theirs")]);
  const { code, stdout, stderr } = await box.garboard(["plan", "-f", "-", "--adopt", "--json"], { input });
  expect(code, stderr).toBe(0);
  const changed = JSON.parse(stdout).changes.flatMap(({ type, fields }) =>
    fields.map(({ field }) => `${type} ${field}`),
  );
  expect(changed).toEqual(["azure/aks-cluster owner", "azure/aks-pool owner"]);
});
