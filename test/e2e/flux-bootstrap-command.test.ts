import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { generatePrivateKey, publicKeyOf } from "../../src/git/ssh-key.ts";
import { newCluster, sourcePath } from "../support/bootstraps.ts";
import { succeeded, withWrites } from "../support/lifecycle.ts";
import { startSandbox } from "../support/sandbox.ts";

let box;
beforeAll(async () => {
  box = await startSandbox({ lag: 0 });
});
afterAll(() => box.stop());

const bootstrap = (line, settings) => box.garboard(["bootstrap", ...line.split(/\s+/)], settings);
const exported = async (line, settings) =>
  parse((await succeeded(bootstrap(`${line} --export`, settings))).stdout).spec;

test("the command from a flux user's script works with only the program's name changed", async () => {
  const cluster = await newCluster(box, "script");
  const flags = `--components-extra=image-reflector-controller,image-automation-controller --owner=johndoe
    --hostname=github.acme.example --namespace=flux-system --repository=fluxv2-deployment-hub --ssh-key-algorithm=ecdsa
    --secret-name=flux-bootstrap --branch=main --path=clusters/tf-flux --personal`.split(/\s+/);
  const env = {
    KUBECONFIG: cluster.kubeconfig,
    GITHUB_TOKEN: box.env.GH_ENTERPRISE_TOKEN,
    GH_ENTERPRISE_TOKEN: "of-another-host",
    GH_HOST: "github.other.example",
  };
  const garboard = (args, input) =>
    succeeded(
      box.garboard(args, {
        env: { ...env, ...(input && { GITHUB_SERVER_URL: "https://github.acme.example" }) },
        input,
      }),
    );
  const before = (await box.log()).length;
  await garboard(["bootstrap", "github", ...flags]);
  expect((await cluster.secret("flux-bootstrap"))["identity.pub"]).toMatch(/^ecdsa-/);
  const { stdout } = await garboard(["bootstrap", "github", ...flags, "--export"]);
  await garboard(["plan", "-f", "-", "--detailed-exitcode"], stdout);
  expect((await box.log()).slice(before).filter(({ host }) => host === "api.github.com")).toEqual([]);
});

test("`bootstrap git` pushes over SSH, and GIT_PASSWORD stays out of the cluster when the key needs none", async () => {
  const cluster = await newCluster(box, "any");
  const place = ["--url=ssh://git@git.acme.example/acme/fleet.git", "--path=any", `--kubeconfig=${cluster.kubeconfig}`];
  await succeeded(
    box.garboard(["bootstrap", "git", ...place, `--private-key-file=${box.env.GARBOARD_SANDBOX_SSH_KEY_FILE}`]),
  );
  expect(Object.keys(await cluster.secret()).sort()).toEqual(["identity", "identity.pub", "known_hosts"]);
});

test("a token is read from standard input, flags stand in for a kubeconfig, and only --reconcile changes a team", async () => {
  const cluster = await newCluster(box, "teams");
  const { token } = parse(readFileSync(cluster.kubeconfig, "utf8")).users[0].user;
  const line = `github --owner=acme --repository=teams --server=${cluster.server} --token=${token}
    --certificate-authority=${box.env.SSL_CERT_FILE} --version=latest`;
  const settings = {
    env: { GITHUB_TOKEN: "", KUBECONFIG: box.file("empty", "") },
    input: `${box.env.GITHUB_TOKEN}\r\n`,
  };
  const teamsAfter = async (flags) => {
    const { stdout, stderr } = await succeeded(bootstrap(`${line} ${flags}`, settings));
    for (const hidden of [token, box.env.GITHUB_TOKEN]) expect(stdout + stderr).not.toContain(hidden);
    const headers = { authorization: `Bearer ${box.env.GITHUB_TOKEN}` };
    const teams = await (await box.fetch("https://api.github.com/repos/acme/teams/teams", { headers })).json();
    return teams.map(({ slug, permission }) => `${slug}:${permission}`).sort();
  };
  expect(await teamsAfter("--team=platform")).toEqual(["platform:maintain"]);
  expect(await teamsAfter("--team=platform:pull,developers:push")).toEqual(["developers:push", "platform:maintain"]);
  expect(await teamsAfter("--team=platform:pull --reconcile")).toEqual(["developers:push", "platform:pull"]);
  expect(await bootstrap(line, { ...settings, input: "" })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("error[git-token-missing]"),
  });
});

test("`bootstrap gitlab` registers a given key once for two clusters, and changes a group's permission", async () => {
  const key = await generatePrivateKey({ algorithm: "ed25519" });
  const line = `gitlab --owner=acme --repository=shared --private-key-file=${box.file("shared-key", key)} --reconcile`;
  for (const [name, permission] of [
    ["one", "push"],
    ["two", "pull"],
  ]) {
    const cluster = await newCluster(box, name);
    await succeeded(
      bootstrap(`${line} --path=${name} --kubeconfig=${cluster.kubeconfig} --team=acme/developers:${permission}`),
    );
    expect((await cluster.secret()).identity).toBe(key);
  }
  const headers = { "private-token": box.env.GITLAB_TOKEN };
  const get = async (path) =>
    (await box.fetch(`https://gitlab.com/api/v4/projects/acme%2Fshared${path}`, { headers })).json();
  expect(await get("/deploy_keys")).toMatchObject([{ key: publicKeyOf(key).line, can_push: false }]);
  expect((await get("")).shared_with_groups).toMatchObject([{ group_access_level: 20 }]);
});

test("`bootstrap git --token-auth` pushes with a key, and gives the cluster the password", async () => {
  const cluster = await newCluster(box, "mixed");
  await succeeded(
    bootstrap(`git --url=ssh://git@git.acme.example/acme/fleet.git --path=mixed --kubeconfig=${cluster.kubeconfig}
      --token-auth --private-key-file=${box.env.GARBOARD_SANDBOX_SSH_KEY_FILE}`),
  );
  expect(await cluster.secret()).toEqual({ username: "git", password: box.env.GIT_PASSWORD });
  expect((await cluster.api(sourcePath)).spec.url).toBe("https://git.acme.example/acme/fleet.git");
});

test("--export writes down what the flags mean today", async () => {
  const contexts = [{ name: "a", context: { cluster: "a", namespace: "gitops" } }];
  const env = {
    KUBECONFIG: box.file("namespaced", JSON.stringify({ "current-context": "a", contexts })),
    FLUX_NS_FOLLOWS_KUBE_CONTEXT: "yes",
  };
  const line = "gitlab --owner=acme --repository=fleet";
  expect(await exported(`${line} -v latest --deploy-token-auth --private=false`, { env })).toMatchObject({
    git: { auth: { method: "DeployToken" }, create: { visibility: "public" } },
    flux: { version: "v2.9.4", namespace: "gitops" },
  });
  expect((await exported(`${line} -n mine`, { env })).flux).toEqual({ namespace: "mine" });
  expect((await exported("git --url=git@git.acme.example:acme/fleet.git")).git).toMatchObject({
    sshAgent: true,
    auth: { method: "DeployKey" },
  });
});

test("flags may stand and be spelled as flux allows", async () => {
  const line = `--context prod -n=gitops bootstrap --verbose=false --branch git git --url=https://git.acme.example/acme/fleet
    --path=/clusters/prod --kubeconfig= --version= --image-pull-secret= --ssh-hostname= --gpg-key-id= --export`;
  const { spec } = parse((await succeeded(box.garboard(line.split(/\s+/)))).stdout);
  expect(spec.git).toMatchObject({ branch: "git", path: "clusters/prod" });
  expect([spec.cluster, spec.flux]).toEqual([{ kubeconfig: { context: "prod" } }, { namespace: "gitops" }]);
  expect(
    (await exported("github --owner=a --repository=b", { env: { FLUX_SYSTEM_NAMESPACE: "" } })).flux,
  ).toBeUndefined();
});

test.each([
  ["git --url=https://git.acme.example/acme/fleet --pasword=hunter2", {}, "unknown option '--pasword'\n"],
  [
    "github --owner=acme --repository=fleet",
    { GH_TOKEN: "of-gh", GITHUB_TOKEN: "of-flux" },
    "accept the token in GITHUB_TOKEN",
  ],
  ["gitlab --owner=acme --repository=fleet --token-auth --deploy-token-auth", {}, "only one token"],
  [
    "github --owner=acme --repository=fleet --insecure-skip-tls-verify",
    {},
    "insecure-skip-tls-verify, which is refused",
  ],
  [
    "github --owner=acme --repository=fleet --version=latest",
    { GARBOARD_FLUX_RELEASES: "/srv/flux" },
    "names a mirror",
  ],
  ["git --url=git@git.acme.example:acme/fleet.git", {}, "SSH_AUTH_SOCK is not set"],
])("%s is refused before any write", async (line, env, words) => {
  expect(await withWrites(box, () => bootstrap(line, { env }))).toMatchObject({
    code: 1,
    writes: [],
    stderr: expect.stringContaining(words),
  });
});
