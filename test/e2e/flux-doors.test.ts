import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { newCluster, secret } from "../support/bootstraps.ts";
import { fleetIn } from "../support/fleet.ts";
import { succeeded, withWrites } from "../support/lifecycle.ts";
import { otherDoor } from "../support/run-as.ts";
import { startSandbox } from "../support/sandbox.ts";

let box;
let applyAs;
beforeAll(async () => {
  box = await startSandbox({ lag: 0 });
  applyAs = await otherDoor(box);
});
afterAll(() => box.stop());

test("a handover rewrites every marker, keeps the key and the pods, and can be imported", async () => {
  const cluster = await newCluster(box, "handed");
  const spec = { git: { commit: { authorName: "Me" } } };
  await cluster.must("apply", spec);
  const lasting = async () => ({
    key: (await cluster.secret()).identity,
    registered: (await fleetIn(box).keys()).map(({ key }) => key),
    pods: (await cluster.api("/api/v1/namespaces/flux-system/pods")).items.map(({ metadata }) => metadata.uid),
  });
  const before = await lasting();

  expect(await applyAs({ manager: "terraform", localAccess: true, adopt: true }, cluster.manifest(spec))).toEqual([]);
  expect(await lasting()).toEqual(before);
  expect((await fleetIn(box).keys())[0].title).toContain(" terraform]");
  const observing = await withWrites(box, () => cluster.must("destroy", spec));
  expect(observing).toMatchObject({ writes: [], stderr: expect.stringContaining("managed by terraform") });

  const env = { KUBECONFIG: cluster.kubeconfig };
  const { stdout } = await succeeded(box.garboard(["import", "--id", cluster.server], { env }));
  expect(parse(stdout).spec.git).toEqual(cluster.manifest(spec).spec.git);
  const read = await succeeded(box.garboard(["output", "FluxBootstrap", "--id", cluster.server, "publicKey"], { env }));
  expect([read.stdout.trim()]).toEqual(before.registered);
  await succeeded(box.garboard(["apply", "-f", "-", "--yes", "--adopt"], { env, input: stdout }));
  expect(await lasting()).toEqual(before);
  await cluster.must("destroy", spec);
  expect(await fleetIn(box).keys()).toEqual([]);
});

test.each([
  ["copied into its cluster", { auth: { method: "Token" } }, [], "local-access-refused"],
  ["replaced by the operator's SSH agent", { sshAgent: true }, [], "local-access-refused"],
  ["sent to another host", { url: "https://acme.ghe.com/acme/fleet" }, [], "git-token-missing"],
  ["used beside its own credential Secret", {}, [secret("garboard-credential", { OTHER: "x" })], "git-token-missing"],
])("a tenant cannot have the global token %s", async (_, git, secrets, code) => {
  const cluster = await newCluster(box, "tenant");
  const documents = [
    cluster.manifest({ git, cluster: { kubeconfig: { secretRef: { name: "kube" } } } }),
    secret("kube", { kubeconfig: readFileSync(cluster.kubeconfig, "utf8") }),
    ...secrets,
  ];
  const { problems, writes } = await withWrites(box, async () => ({
    problems: await applyAs({ manager: "operator", localAccess: false }, ...documents),
  }));
  expect([problems.map((problem) => problem.code), writes]).toEqual([[code], []]);
  expect((await box.log()).filter(({ host }) => host.endsWith(".ghe.com"))).toEqual([]);
});
