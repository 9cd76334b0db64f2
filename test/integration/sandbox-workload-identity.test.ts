import { expect, test } from "vitest";
import {
  clusterBody,
  createCluster,
  createIdentity,
  federate,
  registerProviders,
  requestToken,
} from "../support/azure.ts";
import { startSandbox } from "../support/sandbox.ts";

test("Entra exchanges a token that a cluster's real API server signed, while that cluster lives", async ({
  onTestFinished,
}) => {
  const box = await startSandbox({ lag: 0, args: ["--kube", "real"] });
  onTestFinished(() => box.stop());
  await registerProviders(box);
  const cluster = await createCluster(box, "platform", "shop", clusterBody({ oidcIssuerProfile: { enabled: true } }));
  const at = (rest = "") => `${cluster.id}${rest}?api-version=2026-04-01`;
  const { kubeconfigs } = (await box.arm("POST", at("/listClusterAdminCredential"))).body;
  const env = { KUBECONFIG: box.file("kubeconfig", Buffer.from(kubeconfigs[0].value, "base64")) };
  const kubectl = async (...args) => {
    const { code, stdout, stderr } = await box.run("kubectl", [`--cache-dir=${box.env.XDG_CACHE_HOME}`, ...args], {
      env,
    });
    expect(code, stderr).toBe(0);
    return stdout;
  };
  await kubectl("create", "serviceaccount", "app");

  const identity = await createIdentity(box, "platform", "app");
  const issuer = cluster.properties.oidcIssuerProfile.issuerURL;
  const proof = await federate(box, identity, { issuer, subject: "system:serviceaccount:default:app" });
  const exchange = (token) => requestToken(box, "https://vault.azure.net", { ...proof, client_assertion: token });
  const token = await kubectl("create", "token", "app", "--audience=api://AzureADTokenExchange");
  const forTheCluster = await kubectl("create", "token", "app");
  expect(await exchange(token)).toMatchObject({ status: 200, token_type: "Bearer" });
  expect(await exchange(forTheCluster)).toMatchObject({ error_codes: [700212] });
  const wronglySigned = token.replace(/[^.]+$/, forTheCluster.split(".")[2]);
  expect(await exchange(wronglySigned)).toMatchObject({ error_codes: [700027] });

  await box.arm("DELETE", at());
  await expect.poll(async () => (await exchange(token)).error_codes, { timeout: 60_000 }).toEqual([90061]);
});
