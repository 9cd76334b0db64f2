import { createHash } from "node:crypto";
import { Parser } from "tar";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { parseAllDocuments, stringify } from "yaml";
import { pathOf, sshKey, startGitOpsWorld } from "../../support/gitops-world.ts";

const namespace = "flux-system";
const patiently = { timeout: 30_000, interval: 25 };
const downloads = "https://github.com/fluxcd/flux2/releases/download";
let world;
let install;
let knownHosts;

const download = async (path) => Buffer.from(await (await world.fetch(`${downloads}/${path}`)).arrayBuffer());

async function unpack(archive) {
  const files = {};
  const onReadEntry = (entry) => {
    files[entry.path] = entry.concat();
  };
  await new Promise((resolve) => new Parser({ onReadEntry }).on("end", resolve).end(archive));
  return files;
}

const configMap = (name) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name, namespace: "default" } });
const secret = (name, stringData) => ({ apiVersion: "v1", kind: "Secret", metadata: { name, namespace }, stringData });
const source = (name, spec = {}) => ({
  apiVersion: "source.toolkit.fluxcd.io/v1",
  kind: "GitRepository",
  metadata: { name, namespace },
  spec: {
    interval: "1m0s",
    url: "ssh://git@github.com/acme/fleet",
    ref: { branch: "main" },
    secretRef: { name },
    ...spec,
  },
});
const kustomization = (name, sourceName, path) => ({
  apiVersion: "kustomize.toolkit.fluxcd.io/v1",
  kind: "Kustomization",
  metadata: { name, namespace },
  spec: { interval: "10m0s", path, prune: true, sourceRef: { kind: "GitRepository", name: sourceName } },
});
const tokenSource = (name, spec) => source(name, { url: "https://github.com/acme/fleet.git", ...spec });
const token = () => ({ username: "git", password: world.env.GITHUB_TOKEN });

async function clusterWithFlux(objects = install) {
  const cluster = await world.cluster();
  const create = async (...list) => {
    for (const object of list)
      await vi.waitFor(async () => expect(await cluster.apply(object)).toMatchObject({ status: 201 }), patiently);
  };
  await create(...objects);
  const status = async (object) => (await cluster.get(pathOf(object))).status;
  const ready = (object) =>
    expect.poll(async () => (await status(object)).conditions?.find(({ type }) => type === "Ready"), patiently);
  const request = (object, at) =>
    cluster.merge(pathOf(object), { metadata: { annotations: { "reconcile.fluxcd.io/requestedAt": at } } });
  const presence = (object) => expect.poll(async () => (await cluster.send("GET", pathOf(object))).status, patiently);
  return { ...cluster, create, status, ready, request, presence };
}

async function deployKey(...kind) {
  const key = sshKey(...kind);
  const { body } = await world.github("POST", "/repos/acme/fleet/keys", { key: key.publicKey, read_only: true });
  return { id: `${body.id}`, identity: key.pkcs8, known_hosts: knownHosts };
}

beforeAll(async () => {
  world = await startGitOpsWorld();
  const files = await unpack(await download("v2.9.4/manifests.tar.gz"));
  const texts = await Promise.all([files["source-controller.yaml"], files["kustomize-controller.yaml"]]);
  const objects = texts.flatMap((text) => parseAllDocuments(`${text}`).map((document) => document.toJS()));
  for (const { kind, metadata } of objects) if (kind !== "CustomResourceDefinition") metadata.namespace = namespace;
  install = [{ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } }, ...objects];
  knownHosts = (await world.github("GET", "/meta")).body.ssh_keys.map((key) => `github.com ${key}\n`).join("");
});
afterAll(() => world.stop());

test("a release has nine flat files and a checksum, behind a redirect to another host", async () => {
  expect((await world.request("GET", "https://api.github.com/repos/fluxcd/flux2/releases/latest")).body.tag_name).toBe(
    "v2.9.4",
  );
  expect((await world.github("GET", "/repos/fluxcd/flux2/releases/tags/v2.0.0")).status).toBe(404);
  expect((await world.request("GET", `${downloads}/v2.8.8/flux_v2.8.8_checksums.txt`)).status).toBe(404);
  const { headers } = await world.request("GET", `${downloads}/v2.8.8/manifests.tar.gz`, { redirect: "manual" });
  expect(new URL(headers.get("location")).host).toBe("release-assets.githubusercontent.com");

  const archive = await download("v2.8.8/manifests.tar.gz");
  const digest = createHash("sha256").update(archive).digest("hex");
  expect(`${await download("v2.8.8/flux_2.8.8_checksums.txt")}`).toBe(`${digest}  manifests.tar.gz\n`);
  expect(Object.keys(await unpack(archive)).filter((name) => /^[-a-z]+\.yaml$/.test(name))).toHaveLength(9);
});

test("Flux syncs itself over SSH, prunes, and takes its workloads along when its Kustomization is deleted", async () => {
  const sync = [source(namespace), kustomization(namespace, namespace, "./clusters/shop")];
  const yaml = (objects) => objects.map((object) => `---\n${stringify(object)}`).join("");
  const sha = await world.push({
    "clusters/shop/flux-system/gotk-components.yaml": yaml(install),
    "clusters/shop/flux-system/gotk-sync.yaml": yaml(sync),
    "clusters/shop/flux-system/unlisted.yaml": yaml([configMap("unlisted")]),
    "clusters/shop/flux-system/kustomization.yaml": "resources: [gotk-components.yaml, gotk-sync.yaml]",
    "clusters/shop/apps/first.yaml": yaml([configMap("first")]),
    "clusters/shop/second.yml": yaml([configMap("second")]),
  });
  const cluster = await clusterWithFlux();
  await cluster.create(secret(namespace, await deployKey()), ...sync);
  await cluster.ready(sync[1]).toMatchObject({ status: "True", message: `Applied revision: main@sha1:${sha}` });
  expect(await cluster.get(pathOf(sync[1]))).toMatchObject({
    metadata: {
      generation: 1,
      finalizers: ["finalizers.fluxcd.io"],
      labels: { "kustomize.toolkit.fluxcd.io/name": namespace },
    },
    status: { observedGeneration: 1, lastAppliedRevision: `main@sha1:${sha}` },
  });
  await cluster.presence(configMap("first")).toBe(200);
  await cluster.presence(configMap("unlisted")).toBe(404);

  await world.push({ "clusters/shop/apps/first.yaml": null });
  await cluster.request(sync[0], "now");
  await cluster.presence(configMap("first")).toBe(404);
  await cluster.presence(configMap("second")).toBe(200);
  expect((await cluster.status(sync[0])).lastHandledReconcileAt).toBe("now");

  await cluster.send("DELETE", pathOf(sync[1]));
  await cluster.presence(configMap("second")).toBe(404);
});

test("nothing is reconciled until the controller's Deployment is available, nor while suspended", async () => {
  const deployment = install.find(
    ({ kind, metadata }) => kind === "Deployment" && metadata.name === "source-controller",
  );
  const cluster = await clusterWithFlux(install.filter((object) => object !== deployment));
  const [paused, waiting, sync] = [
    tokenSource("paused", { suspend: true }),
    tokenSource("git"),
    kustomization("a", "git", "./"),
  ];
  await cluster.create(secret("git", token()), paused, waiting, sync);
  await cluster
    .ready(sync)
    .toMatchObject({ reason: "ArtifactFailed", message: "Source artifact not found, retrying in 30s" });
  expect(await cluster.status(waiting)).toEqual({ observedGeneration: -1 });

  await cluster.create(deployment);
  await cluster.ready(waiting).toMatchObject({ status: "True", reason: "Succeeded" });
  expect(await cluster.status(paused)).toEqual({ observedGeneration: -1 });
});

describe("in one cluster", () => {
  let cluster;
  let count = 0;
  beforeAll(async () => {
    cluster = await clusterWithFlux();
  });

  const only = (type) => knownHosts.split("\n").find((line) => line.includes(type));

  test.for([
    ["an RSA host key", [], () => only("ssh-rsa"), {}],
    ["an ECDSA identity and host key", ["ec", { namedCurve: "P-384" }], () => only("ecdsa"), {}],
    ["an RSA identity", ["rsa", { modulusLength: 2048 }], () => knownHosts, {}],
    [
      "port 443",
      [],
      () => knownHosts.replaceAll("github.com", "[ssh.github.com]:443"),
      { url: "ssh://git@ssh.github.com:443/acme/fleet.git" },
    ],
  ])("a source fetches with %s", async ([, kind, hosts, spec]) => {
    const name = `source-${++count}`;
    await cluster.create(secret(name, { ...(await deployKey(...kind)), known_hosts: hosts() }), source(name, spec));
    await cluster.ready(source(name)).toMatchObject({ status: "True" });
  });

  const [git, auth] = ["GitOperationFailed", "AuthenticationFailed"];
  const https = { url: "https://github.com/acme/fleet" };
  test.for([
    ["no Secret", () => undefined, {}, auth, "failed to get secret 'flux-system/source-"],
    ["no known_hosts", ({ identity }) => ({ identity }), {}, auth, "'known_hosts' is required"],
    [
      "a wrong host key",
      (key) => ({ ...key, known_hosts: `github.com ${sshKey().publicKey}` }),
      {},
      git,
      "knownhosts: key mismatch",
    ],
    [
      "known_hosts of another port",
      (key) => key,
      { url: "ssh://git@ssh.github.com:443/acme/fleet" },
      git,
      "key is unknown",
    ],
    ["an unregistered key", (key) => ({ ...key, identity: sshKey().pkcs8 }), {}, git, "unable to authenticate"],
    ["a user other than git", (key) => key, { url: "ssh://acme@github.com/acme/fleet" }, git, "unable to authenticate"],
    ["another repository", (key) => key, { url: "ssh://git@github.com/acme/other" }, git, "repository not found"],
    ["a missing branch", (key) => key, { ref: { branch: "next" } }, git, `couldn't find remote ref "refs/heads/next"`],
    ["a wrong token", () => ({ username: "git", password: "wrong" }), https, git, "authentication required"],
    ["a token as bearer", () => ({ bearerToken: world.env.GITHUB_TOKEN }), https, git, "authentication required"],
  ])("a source with %s says so, and observedGeneration stays -1", async ([, data, spec, reason, text]) => {
    const key = await deployKey();
    const object = source(`source-${++count}`, spec);
    await cluster.create(...(data(key) ? [secret(object.metadata.name, data(key))] : []), object);
    const message = expect.stringContaining(text);
    await cluster.ready(object).toMatchObject({ status: "False", reason, message, observedGeneration: 1 });
    expect((await cluster.status(object)).observedGeneration).toBe(-1);
    await cluster.send("DELETE", pathOf(object));
  });

  test("a failed source retries by itself, and notices a removed deploy key at its next interval", async () => {
    const object = source("healing", { interval: "200ms" });
    await cluster.create(object);
    await cluster.ready(object).toMatchObject({ reason: auth });
    const key = await deployKey();
    await cluster.create(secret("healing", key));
    await cluster.ready(object).toMatchObject({ status: "True" });
    await world.github("DELETE", `/repos/acme/fleet/keys/${key.id}`);
    await cluster.ready(object).toMatchObject({ message: expect.stringContaining("unable to list remote for") });
  });

  test("a Kustomization applies patches, and reports a missing path, a broken build and a refused object", async () => {
    const patch = stringify([{ op: "add", path: "/data", value: { colour: "red" } }]);
    await world.push({
      "patched/map.yaml": stringify(configMap("patched")),
      "patched/kustomization.yaml": stringify({
        resources: ["map.yaml"],
        patches: [{ patch, target: { kind: "ConfigMap" } }],
      }),
      "broken/kustomization.yaml": "resources: [gone.yaml]",
      "refused/map.yaml": stringify({ ...configMap("a"), metadata: { name: "a", namespace: "nowhere" } }),
    });
    await cluster.create(secret("token", token()), tokenSource("token"));
    for (const [path, reason, text] of [
      ["patched", "ReconciliationSucceeded", "Applied revision"],
      ["absent", "ArtifactFailed", "kustomization path not found"],
      ["broken", "BuildFailed", "kustomize build failed"],
      ["refused", "ReconciliationFailed", 'ConfigMap/nowhere/a dry-run failed: namespaces "nowhere" not found'],
    ]) {
      const object = kustomization(path, "token", `./${path}`);
      await cluster.create(object);
      await cluster.ready(object).toMatchObject({ reason, message: expect.stringContaining(text) });
    }
    expect((await cluster.get(pathOf(configMap("patched")))).data).toEqual({ colour: "red" });
  });
});
