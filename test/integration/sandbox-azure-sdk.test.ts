import { expect, test } from "vitest";
import { clusterBody, createGroup, registerProviders } from "../support/azure.ts";
import { startSandbox } from "../support/sandbox.ts";

// Microsoft's own clients, with no setting but the sandbox's environment.
const script = `
  import { AuthorizationManagementClient } from "@azure/arm-authorization";
  import { ContainerServiceClient } from "@azure/arm-containerservice";
  import { EnvironmentCredential } from "@azure/identity";
  const account = [new EnvironmentCredential(), process.env.AZURE_SUBSCRIPTION_ID];
  const aks = new ContainerServiceClient(...account);
  const authorization = new AuthorizationManagementClient(...account);
  const all = async (pages, items = []) => {
    for await (const item of pages) items.push(item);
    return items;
  };
  const quickly = { updateIntervalInMs: 50 };
  const { properties, ...envelope } = ${JSON.stringify(clusterBody())};
  const cluster = await aks.managedClusters.createOrUpdate("sdk", "c", { ...envelope, ...properties }, quickly);
  const pool = await aks.agentPools.createOrUpdate("sdk", "c", "work", { count: 2, vmSize: "Standard_D2s_v5" }, quickly);
  const { values: versions } = await aks.managedClusters.listKubernetesVersions("westeurope");
  const roles = await all(authorization.roleDefinitions.list(cluster.id));
  const permissions = await all(authorization.permissions.listForResourceGroup("sdk"));
  await aks.managedClusters.delete("sdk", "c", quickly);
  const left = await all(aks.managedClusters.list());
  console.log(JSON.stringify({ cluster, pool, versions, roles, permissions, left }));`;

test("the Azure SDK takes a cluster from creation to deletion", async ({ onTestFinished }) => {
  const box = await startSandbox();
  onTestFinished(() => box.stop());
  await registerProviders(box);
  await createGroup(box, "sdk");
  const { stdout, stderr } = await box.run(process.execPath, ["--input-type=module", "-e", script]);
  expect(stderr).toBe("");
  expect(JSON.parse(stdout)).toMatchObject({
    cluster: { provisioningState: "Succeeded", identityProfile: { kubeletidentity: { objectId: expect.any(String) } } },
    pool: { provisioningState: "Succeeded", mode: "User", count: 2 },
    versions: expect.arrayContaining([expect.objectContaining({ version: "1.35", isDefault: true })]),
    roles: expect.arrayContaining([expect.objectContaining({ roleName: "Virtual Machine Contributor" })]),
    permissions: [{ actions: ["*"], notActions: [] }],
    left: [],
  });
});
