import { build } from "esbuild";
import { afterAll, beforeAll, expect, test } from "vitest";
import { clusterBody, createCluster, createGroup, finished, listAll, registerProviders } from "../support/azure.ts";
import { root } from "../support/cli.ts";
import { succeeded } from "../support/lifecycle.ts";
import { manifest } from "../support/manifests.ts";
import { startSandbox } from "../support/sandbox.ts";

let box;
let door;
beforeAll(async () => {
  box = await startSandbox({ lag: 0, env: { GARBOARD_SANDBOX_DELAY_SCALE: "0.1" } });
  door = box.file("door.mjs", "");
  const banner = {
    js: 'import { createRequire as r } from "node:module"; const require = r(import.meta.url);',
  };
  const bundle = { bundle: true, format: "esm", platform: "node", external: ["*.node", "cpu-features"], banner };
  await build({ ...bundle, entryPoints: [`${root}test/support/federating-door.ts`], outfile: door });
  await registerProviders(box);
});
afterAll(() => box.stop());

const api = "?api-version=2023-01-31";

/** The Secret has no secret in it, so each run signs in with the token that the door mints. */
async function run(goal, spec) {
  const { AZURE_SUBSCRIPTION_ID, AZURE_TENANT_ID, AZURE_CLIENT_ID } = box.env;
  const stringData = { AZURE_SUBSCRIPTION_ID, AZURE_TENANT_ID, AZURE_CLIENT_ID };
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "garboard-credential" }, stringData };
  const input = JSON.stringify({ goal, documents: [secret, manifest("Consumer", "app", spec)] });
  expect(JSON.parse((await succeeded(box.run(process.execPath, [door], { input }))).stdout)).toEqual([]);
}

test("trusts are kept apart by cluster and from others', and all that was derived is found after the cluster is gone", async () => {
  const identities = `${await createGroup(box, "apps")}/providers/Microsoft.ManagedIdentity/userAssignedIdentities`;
  const body = clusterBody({
    oidcIssuerProfile: { enabled: true },
    securityProfile: { workloadIdentity: { enabled: true } },
  });
  const [one, two] = await Promise.all(["one", "two"].map((name) => createCluster(box, "apps", name, body)));
  const shared = { id: `${identities}/shared` };
  await box.arm("PUT", shared.id + api, { location: "westeurope" });
  const issuer = one.properties.oidcIssuerProfile.issuerURL;
  const properties = { issuer, subject: "system:serviceaccount:apps:a", audiences: ["api://AzureADTokenExchange"] };
  await box.arm("PUT", `${shared.id}/federatedIdentityCredentials/theirs${api}`, { properties });
  const names = async (path) => (await listAll(box, path + api)).map(({ name }) => name.split("-")[0]).sort();
  const trusts = () => names(`${shared.id}/federatedIdentityCredentials`);

  await run("apply", { cluster: { id: one.id }, accounts: ["a"] });
  expect(await names(identities)).toEqual(["app", "shared"]);

  const given = { cluster: { id: one.id }, identity: shared, accounts: ["a", "b"] };
  await run("apply", given);
  expect([await names(identities), await trusts()]).toEqual([["shared"], ["garboard", "theirs"]]);

  // The same manifest for another cluster neither takes nor removes the first one's.
  const other = { ...given, cluster: { id: two.id }, accounts: ["b"] };
  await run("apply", other);
  expect(await trusts()).toEqual(["garboard", "garboard", "theirs"]);

  const derived = { cluster: { id: two.id }, accounts: ["a"] };
  await run("destroy", other);
  await run("apply", derived);
  for (const { id } of [one, two]) await finished(box, await box.arm("DELETE", `${id}?api-version=2026-04-01`));
  await run("destroy", given);
  await run("destroy", derived);
  expect([await names(identities), await trusts()]).toEqual([["shared"], ["theirs"]]);
});
