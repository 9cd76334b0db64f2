import { createPrivateKey, randomUUID, X509Certificate } from "node:crypto";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { succeeded } from "../support/lifecycle.ts";
import { asYaml, cluster, group } from "../support/manifests.ts";
import { startOci } from "../support/oke.ts";

let box;
let file;
beforeAll(async () => {
  box = await startOci();
  const entra = cluster("entra", {
    resourceGroup: { ref: "plain" },
    entra: { azureRbac: true, disableLocalAccounts: true },
  });
  file = box.file("aks.yaml", asYaml(group("plain"), cluster("plain"), entra));
  await succeeded(box.garboard(["apply", "-f", file, "--yes"]));
});
afterAll(() => box.stop());

const kubeconfig = async (target) => parse((await succeeded(box.garboard(["kubeconfig", "-f", file, target]))).stdout);

test("an AKS cluster with local accounts gives its certificate and the matching key", async () => {
  const { user } = (await kubeconfig("AksCluster/plain")).users[0];
  const [certificate, key] = ["client-certificate-data", "client-key-data"].map((name) =>
    Buffer.from(user[name], "base64"),
  );
  expect(new X509Certificate(certificate).checkPrivateKey(createPrivateKey(key))).toBe(true);
});

test("an Entra cluster gives a plug-in whose token works, once the caller has a role in it", async () => {
  expect((await box.garboard(["kubeconfig", "-f", file, "AksCluster/entra"])).stderr).toContain(
    "refuses the caller with HTTP 403",
  );
  const id = (await succeeded(box.garboard(["output", "-f", file, "AksCluster/entra", "id"]))).stdout.trim();
  const properties = {
    roleDefinitionId: "/providers/Microsoft.Authorization/roleDefinitions/b1ff04bb-8a4e-4dc4-8eb5-8693973ce19b",
    principalId: "bbbbbbbb-bbbb-4bbb-8bbb-111111111111",
  };
  const assignment = `${id}/providers/Microsoft.Authorization/roleAssignments/${randomUUID()}?api-version=2022-04-01`;
  expect((await box.arm("PUT", assignment, { properties })).status).toBe(201);
  const config = await kubeconfig("AksCluster/entra");
  const { command, args } = config.users[0].user.exec;
  const { token } = JSON.parse((await succeeded(box.run(command, args))).stdout).status;
  expect(await box.kubeStatus(config, "/api/v1/namespaces", token)).toBe(200);
});

test.each([
  [["AzureResourceGroup", "--id", "x"], "is not a kind of cluster"],
  [["OkeCluster", "--id", "x"], "must be an OCID"],
  [["OkeCluster", "--id", "ocid1.cluster.oc1.gru.gone"], "does not exist"],
])("%j is refused", async (args, message) => {
  expect(await box.garboard(["kubeconfig", ...args])).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});
