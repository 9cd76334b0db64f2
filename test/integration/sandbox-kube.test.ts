import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { parseAllDocuments } from "yaml";
import { components, standInVersions } from "../../src/sandbox/flux/release/components.ts";
import { controllerFile } from "../../src/sandbox/flux/release/controller-file.ts";
import { policiesFile, rbacFile } from "../../src/sandbox/flux/release/shared-files.ts";
import { run } from "../support/cli.ts";
import { sshKey, startGitOpsWorld } from "../support/gitops-world.ts";
import { requireProgram, startKubeApiserver } from "../support/kube-apiserver.ts";
import { testKubeBehaviour } from "../support/kube-behaviour.ts";

function reference(path) {
  const file = join(process.env.GARBOARD_REFERENCE_DIR ?? "", "flux", path);
  if (!existsSync(file)) throw new Error(`Set GARBOARD_REFERENCE_DIR to a folder that holds flux/${path}.`);
  return file;
}

const standIn = (version) => ({
  ...Object.fromEntries(components.map((component) => [component.name, controllerFile(component, version)])),
  rbac: rbacFile,
  policies: policiesFile,
});

describe("a real kube-apiserver", () => {
  let real;
  beforeAll(async () => {
    real = await startKubeApiserver();
  });
  afterAll(() => real?.stop());

  testKubeBehaviour(() => real);

  test.for(standInVersions)("accepts the stand-in release %s", async (version) => {
    for (const object of Object.values(standIn(version)).flat()) {
      const namespace = /^(Cluster|Custom)/.test(object.kind) ? undefined : "default";
      const { status, body } = await real.apply({ ...object, metadata: { ...object.metadata, namespace } });
      expect(status, body.message).toBeLessThan(300);
    }
  });
});

test.for(standInVersions)("the stand-in release %s has the real one's objects, images and arguments", (version) => {
  const outline = ({ kind, metadata, spec, roleRef, subjects }) => ({
    name: `${kind}/${metadata.name}`,
    roleRef,
    subjects: subjects?.map(({ name, namespace }) => `${namespace}/${name}`).sort(),
    versions: spec?.versions?.map(({ name, storage }) => `${name} ${storage}`).sort(),
    podLabels: spec?.template?.metadata.labels,
    containers: spec?.template?.spec.containers.map(({ name, image, args }) => ({ name, image, args })),
  });
  for (const [name, objects] of Object.entries(standIn(version))) {
    const documents = parseAllDocuments(readFileSync(reference(`release-manifests/${version}/${name}.yaml`), "utf8"));
    expect(objects.map(outline)).toEqual(documents.map((document) => outline(document.toJS())));
  }
});

describe("real programs against the sandbox", () => {
  let world;
  beforeAll(async () => {
    ["kubectl", "flux"].forEach(requireProgram);
    vi.stubEnv("GARBOARD_SANDBOX_FLUX_RELEASES", reference("release-manifests"));
    world = await startGitOpsWorld();
  });
  afterAll(() => world?.stop());

  test("a folder of real releases is served as it is", async () => {
    const url = "https://github.com/fluxcd/flux2/releases/download/v2.9.4/manifests.tar.gz";
    const input = Buffer.from(await (await world.fetch(url)).arrayBuffer());
    const { stdout } = await run("tar", ["-xzOf", "-", "rbac.yaml"], { input });
    expect(stdout).toBe(readFileSync(reference("release-manifests/v2.9.4/rbac.yaml"), "utf8"));
  });

  test("kubectl installs Flux's real manifests, and the flux CLI sees them synced", async () => {
    const { url, admin } = await world.cluster();
    const config = {
      "current-context": "test",
      clusters: [{ name: "test", cluster: { server: url } }],
      users: [{ name: "test", user: { token: admin.token } }],
      contexts: [{ name: "test", context: { cluster: "test", user: "test", namespace: "flux-system" } }],
    };
    writeFileSync(world.env.KUBECONFIG, JSON.stringify({ apiVersion: "v1", kind: "Config", ...config }));
    async function succeed(program, args, input = "") {
      const { code, stdout, stderr } = await run(program, args, {
        env: { ...world.env, HOME: world.directory },
        input,
      });
      expect(code, stderr).toBe(0);
      return stdout;
    }
    const apply = (input) => succeed("kubectl", ["apply", "--server-side", "--validate=false", "-f", "-"], input);

    const { pkcs8, publicKey } = sshKey();
    await world.github("POST", "/repos/acme/fleet/keys", { key: publicKey, read_only: true });
    const [hostKey] = (await world.github("GET", "/meta")).body.ssh_keys;
    const stringData = { identity: pkcs8, known_hosts: `github.com ${hostKey}` };
    const exported = (line) => succeed("flux", [...line.split(" "), "--export"]);
    const install = await exported("install");
    const sync = [
      await exported(
        "create source git flux-system --url=ssh://git@github.com/acme/fleet --branch=main --secret-ref=key",
      ),
      await exported("create kustomization flux-system --source=flux-system --path=./shop --prune"),
    ].join("");
    const sha = await world.push({ "shop/install.yaml": install, "shop/sync.yaml": sync });

    await apply(install);
    await succeed("kubectl", ["wait", "--for=condition=Established", "crd", "--all", "--timeout=60s"]);
    await apply(JSON.stringify({ apiVersion: "v1", kind: "Secret", metadata: { name: "key" }, stringData }));
    await apply(sync);
    await succeed("kubectl", ["wait", "--for=condition=Ready", "kustomization/flux-system", "--timeout=60s"]);
    await succeed("kubectl", ["rollout", "status", "deployment/source-controller", "--timeout=60s"]);
    expect(await succeed("flux", ["get", "kustomizations"])).toContain(
      `Applied revision: main@sha1:${sha.slice(0, 8)}`,
    );
    const generations = await succeed("kubectl", [
      "get",
      "deployments,crds",
      "-o=jsonpath={.items[*].metadata.generation}",
    ]);
    expect(new Set(generations.split(" "))).toEqual(new Set(["1"]));
  });
});
