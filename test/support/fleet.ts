import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { parse, parseAllDocuments, stringify } from "yaml";
import { root } from "./cli.ts";

const [group, cluster, bootstrap] = parseAllDocuments(readFileSync(`${root}examples/aks-github.yaml`, "utf8")).map(
  (document) => document.toJS(),
);
const { pullFrom, aadPodIdentity, ...plainCluster } = cluster.spec;

export const clusterId =
  "/subscriptions/11111111-1111-4111-8111-111111111111/resourceGroups/shop/providers/Microsoft.ContainerService/managedClusters/shop";
export const clusterManifests = [group, { ...cluster, spec: plainCluster }];

/** The example's FluxBootstrap with some fields changed. */
export function fluxManifest({ name = "shop", git = {}, ...spec } = {}) {
  return {
    ...bootstrap,
    metadata: { name },
    spec: { ...bootstrap.spec, ...spec, git: { ...bootstrap.spec.git, ...git } },
  };
}

let count = 0;

/** What a user of a sandbox does around Flux: run Garboard, commit to acme/fleet, call GitHub and the cluster. */
export function fleetIn(box) {
  const json = async (url, token, method = "GET", body = undefined, type = "application/json") => {
    const headers = { authorization: `Bearer ${token}`, "content-type": type };
    const response = await box.fetch(url, { method, headers, body: body && JSON.stringify(body) });
    return response.status === 404 || response.status === 204 ? undefined : response.json();
  };
  const fleet = {
    file: (manifests) => box.file(`manifests-${count++}.yaml`, manifests.map((one) => stringify(one)).join("---\n")),
    async garboard([command, ...args], manifests, env = {}) {
      const result = await box.garboard([command, "-f", fleet.file(manifests), ...args], { env });
      return { ...result, text: result.stdout + result.stderr };
    },
    async succeed(command, manifests) {
      const result = await fleet.garboard([command, "--yes", "--timeout", "90s"], manifests);
      expect(result.code, result.text).toBe(0);
      return result;
    },
    /** The writes that reach the sandbox while `work` runs. */
    async writesOf(work) {
      const before = (await box.log()).length;
      await work();
      return (await box.log()).slice(before).filter((request) => request.write);
    },
    keys: (method, path = "", body = undefined) =>
      json(`https://api.github.com/repos/acme/fleet/keys${path}`, box.env.GITHUB_TOKEN, method, body),
    async kube() {
      const { body } = await box.arm("POST", `${clusterId}/listClusterAdminCredential?api-version=2025-10-01`);
      const { clusters, users } = parse(Buffer.from(body.kubeconfigs[0].value, "base64").toString());
      return (path, method, sent) => {
        const type = method === "PATCH" ? "application/merge-patch+json" : undefined;
        return json(clusters[0].cluster.server + path, users[0].user.token, method, sent, type);
      };
    },
    async checkout(host = "github.com") {
      const cwd = dirname(box.file(`checkout-${count++}/.keep`, ""));
      const folder = join(cwd, "fleet");
      const git = async (...args) => {
        const { code, stdout, stderr } = await box.run("git", args, { cwd: args[0] === "clone" ? cwd : folder });
        expect(code, stderr).toBe(0);
        return stdout.trim();
      };
      await git("clone", `https://${host}/acme/fleet.git`);
      return {
        git,
        read: (path) => readFileSync(join(folder, path), "utf8"),
        async push(files) {
          for (const [path, text] of Object.entries(files)) {
            mkdirSync(dirname(join(folder, path)), { recursive: true });
            writeFileSync(join(folder, path), text);
          }
          await git("add", ".");
          await git("commit", "-m", "Change");
          await git("push", "origin", "HEAD:main");
        },
      };
    },
  };
  return fleet;
}
