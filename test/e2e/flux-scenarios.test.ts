import { afterAll, beforeAll, expect, test } from "vitest";
import { garboard } from "../support/cli.ts";
import { fleetIn } from "../support/fleet.ts";
import { expectRestAndDestroy, runOn, succeeded, withWrites } from "../support/lifecycle.ts";
import { cluster, group, manifest } from "../support/manifests.ts";
import { network, okeCluster } from "../support/oke.ts";
import { startSandbox } from "../support/sandbox.ts";

let box;
beforeAll(async () => {
  box = await startSandbox();
});
afterAll(() => box.stop());

async function lifecycle(name, inspect) {
  const file = `examples/${name}.yaml`;
  const [start, before] = [await box.inventory(), (await box.log()).length];
  await inspect(await succeeded(box.garboard(["apply", "-f", file, "--yes", "--timeout", "150s"])));
  await expectRestAndDestroy(box, file, start);
  return (await box.log()).slice(before);
}

test("Azure DevOps: the cluster fetches with a token that it exchanged, and no Secret is ever written", async () => {
  const log = await lifecycle("aks-devops-oidc", async ({ stdout }) => {
    expect(stdout).toContain("read access to the Azure DevOps project acme/platform");
    // Azure DevOps opens only to a token that Entra gave for the cluster's own assertion.
    expect(stdout).toMatch(/revision: main@sha1:[0-9a-f]{40}/);
    expect((await box.inventory()).filter(({ type }) => /devops/i.test(type))).toHaveLength(1);
  });
  const source = log.find(({ write, body }) => write && body?.kind === "GitRepository").body;
  expect([source.spec.provider, source.spec.secretRef]).toEqual(["azure", undefined]);
  expect(log.filter(({ write, path }) => write && path.includes("/secrets"))).toEqual([]);
});

test("prune removes a Flux whose identity is another manifest, and leaves that identity's access", async () => {
  const base = [
    group("own"),
    cluster("own", { workloadIdentity: true }),
    manifest("AzureIdentity", "own", { resourceGroup: { ref: "own" } }),
  ];
  const auth = { method: "AzureWorkloadIdentity", identity: { ref: "own" } };
  const git = { url: "https://dev.azure.com/acme/platform/_git/fleet", path: "clusters/own", auth };
  await succeeded(
    runOn(box, "apply", [...base, manifest("FluxBootstrap", "own", { cluster: { aks: { ref: "own" } }, git })]),
  );
  const { stdout } = await succeeded(runOn(box, "apply", base, "--prune", "default"));
  expect(stdout).toContain("delete Flux installation");
  expect((await box.inventory()).map(({ type }) => type).filter((type) => /devops|federated/i.test(type))).toEqual([
    expect.stringMatching(/devops/i),
  ]);
});

test("a change of method takes the derived identity's user, and then the identity", async () => {
  const documents = (method) => {
    const git = { url: "https://dev.azure.com/acme/platform/_git/fleet", path: "clusters/switch", auth: { method } };
    return [
      group("switch"),
      cluster("switch"),
      manifest("FluxBootstrap", "switch", { cluster: { aks: { ref: "switch" } }, git }),
    ];
  };
  const users = async () => (await box.inventory()).filter(({ type }) => /devops/i.test(type));
  const before = await users();
  await succeeded(runOn(box, "apply", documents("AzureWorkloadIdentity")));
  const { writes } = await withWrites(box, () => succeeded(runOn(box, "apply", documents("Token"))));
  expect(writes.filter(({ method }) => method === "DELETE").map(({ host }) => host)).toEqual([
    "vsaex.dev.azure.com",
    "management.azure.com",
  ]);
  expect(await users()).toEqual(before);
});

test("OKE fetches from Azure DevOps with a projected token, and no Secret", async () => {
  const auth = { method: "AzureWorkloadIdentity", identity: { ref: "far" } };
  const git = { url: "https://dev.azure.com/acme/platform/_git/fleet", path: "clusters/far", auth };
  const documents = [
    group("far"),
    manifest("AzureIdentity", "far", { resourceGroup: { ref: "far" } }),
    network("far", { subnets: { controlPlane: { newbits: 9 }, workers: { newbits: 2 }, pods: { newbits: 2 } } }),
    okeCluster("far", { cni: "VcnNative", type: "Enhanced" }),
    manifest("FluxBootstrap", "far", { cluster: { oke: { ref: "far" } }, git }),
  ];
  const { stdout, writes } = await withWrites(box, () => succeeded(runOn(box, "apply", documents, "--timeout=150s")));
  expect(stdout).toMatch(/revision: main@sha1:[0-9a-f]{40}/);
  expect(writes.filter(({ path }) => path.includes("/secrets"))).toEqual([]);
});

test("Enterprise Server: the key is ECDSA, and api.github.com is never called", async () => {
  const log = await lifecycle("aks-enterprise", async ({ stdout }) => {
    expect(stdout).toContain("publicKey: ecdsa-sha2-nistp384 ");
    const checkout = await fleetIn(box).checkout("github.acme.example");
    expect(checkout.read("clusters/hub/flux-system/gotk-sync.yaml")).toContain("name: flux-bootstrap");
  });
  expect(log.filter(({ host }) => host === "api.github.com")).toEqual([]);
});

test.each([
  ["ssh-user", "ssh://git@github.com/acme/fleet.git"],
  ["host-as-owner", "ssh://git@github.acme.example/OWNER/fleet.git"],
])("mistakes/%s fails in validate with the corrected URL", async (name, url) => {
  const { code, stderr } = await garboard(["validate", "-f", `examples/mistakes/${name}.yaml`]);
  expect([code, stderr]).toEqual([1, expect.stringContaining(url)]);
});
