import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { ProxyAgent } from "undici";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { garboard, startGarboard } from "../support/cli.ts";
import { startGitea } from "../support/gitea.ts";
import { sshKey, startGitOpsWorld } from "../support/gitops-world.ts";
import { requireProgram } from "../support/kube-apiserver.ts";
import { startSandbox } from "../support/sandbox.ts";

const patiently = { timeout: 120_000, interval: 250 };
let box;
let gitea;

async function succeed(program, line, input = "") {
  const { code, stdout, stderr } = await box.run(program, line.split(" "), {
    input,
    env: { HOME: box.env.XDG_CACHE_HOME },
  });
  expect(code, stderr).toBe(0);
  return stdout.trim();
}
const kubectl = (line, input) => succeed("kubectl", line, input);

beforeAll(async () => {
  ["kubectl", "flux"].forEach(requireProgram);
  [box, gitea] = await Promise.all([startSandbox({ args: ["--kube", "management"] }), startGitea()]);
});
afterAll(() => Promise.all([box?.stop(), gitea?.stop()]));

test("a missing program is named", async () => {
  const { code, stderr } = await garboard(["sandbox", "run", "--kube", "real", "--", "true"], {
    env: { PATH: "/usr/bin:/bin" },
  });
  expect([code, stderr]).toEqual([1, expect.stringMatching(/needs .*kube-apiserver on PATH/)]);
});

test("the management cluster issues tokens under the documented issuer, and keeps its objects over a restart", async () => {
  await kubectl("create serviceaccount tenant");
  const token = await kubectl("create token tenant --audience=api://AzureADTokenExchange");
  expect(JSON.parse(Buffer.from(token.split(".")[1], "base64url").toString())).toMatchObject({
    iss: "https://oidc.kube.example/management/",
    sub: "system:serviceaccount:default:tenant",
  });
  await box.control("/clusters/management/restart");
  expect(await kubectl("get serviceaccounts -o name")).toBe("serviceaccount/default\nserviceaccount/tenant");
});

test("the stand-ins sync a real cluster from a real Gitea, and a deleted namespace goes", async () => {
  const { pkcs8, publicKey } = sshKey();
  await gitea.api("POST", "/repos/acme/fleet/keys", { title: "flux", key: publicKey, read_only: true });
  const shop = { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } };
  const prices = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "prices", namespace: "shop" } };
  const files = { "shop/namespace.yaml": JSON.stringify(shop), "shop/prices.yaml": JSON.stringify(prices) };
  const sha = await gitea.commit("acme/fleet", files);
  const exported = (line) => succeed("flux", `${line} --export`);
  const apply = async (line) => kubectl("apply --server-side -f -", await exported(line));

  await apply("install --components=source-controller,kustomize-controller");
  await kubectl("wait --for=condition=Established crd --all --timeout=120s");
  const url = gitea.sshUrl("acme/fleet");
  await apply(`create secret git ssh --url=${url} --private-key-file=${box.file("identity", pkcs8)}`);
  await apply(`create secret git token --url=${gitea.url} --username=git --password=${gitea.token}`);
  await apply(`create source git ssh --url=${url} --branch=main --secret-ref=ssh`);
  await apply(`create source git token --url=${gitea.url}/acme/fleet.git --branch=main --secret-ref=token`);
  await apply("create kustomization shop --source=ssh --path=./shop --prune");
  const ready =
    'get -n flux-system gitrepositories,kustomizations -o jsonpath={..conditions[?(@.type=="Ready")].message}';
  const stored = `stored artifact for revision 'main@sha1:${sha}'`;
  await expect.poll(() => kubectl(ready), patiently).toBe(`${stored} ${stored} Applied revision: main@sha1:${sha}`);
  expect(await succeed("flux", "get kustomizations")).toContain(`Applied revision: main@sha1:${sha.slice(0, 8)}`);
  expect(await kubectl("get configmaps -n shop -o name")).toBe("configmap/prices");

  await kubectl("delete -n flux-system kustomization/shop --timeout=120s");
  await expect.poll(() => kubectl("get namespaces -o name"), patiently).not.toContain("shop");
});

test("the simulated Gitea answers as the real one does", async () => {
  const [key, other] = [sshKey().publicKey, sshKey().publicKey];
  const keys = "/repos/acme/apps/keys";
  const requests = [
    ["POST", "/orgs/acme/repos", { name: "apps", private: true }],
    ["POST", "/orgs/acme/repos", { name: "apps" }],
    ["POST", "/user/repos", { name: "own" }],
    ["GET", "/repos/acme/none"],
    ["GET", "/repos/acme/fleet/branches/main"],
    ["GET", "/repos/acme/fleet/branches/none"],
    ["GET", "/repos/acme/apps/branches/main"],
    ["POST", keys, { title: "one", key }],
    ["POST", keys, { title: "two", key }],
    ["POST", keys, { title: "one", key: other }],
    ["POST", keys, { key: other }],
    ["POST", "/repos/acme-admin/own/keys", { title: "one", key, read_only: true }],
    ["DELETE", `${keys}/999`],
  ];
  const fields = [
    "message",
    "full_name",
    "private",
    "empty",
    "default_branch",
    "permissions",
    "protected",
    "user_can_push",
    "read_only",
    "key",
  ];
  const outline = (status, body) => [status, ...fields.map((name) => body?.[name])];
  const headers = { authorization: `token ${box.env.GITEA_TOKEN}` };
  for (const [method, path, body] of requests) {
    const real = await gitea.api(method, path, body);
    const ours = await box.fetch(`https://gitea.acme.example/api/v1${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    const answer = outline(ours.status, JSON.parse((await ours.text()) || "null"));
    expect.soft(answer, `${method} ${path}`).toEqual(outline(real.status, real.body));
  }
});

test("a cloud's real cluster takes its certificate and its tokens through the proxy", async () => {
  const authenticate = (token) =>
    ({ owner: { user: "owner", admin: true }, guest: { user: "guest", admin: false } })[token];
  const world = await startGitOpsWorld();
  onTestFinished(world.stop);
  const { url, admin } = await world.cluster(authenticate, true);
  const secrets = `${url}/api/v1/secrets`;
  const asked = (token) => world.request("GET", secrets, { headers: { authorization: `Bearer ${token}` } });
  expect((await asked("owner")).body.kind).toBe("SecretList");
  expect(await asked("guest")).toMatchObject({
    status: 403,
    body: { message: expect.stringContaining('User "guest"') },
  });
  expect([(await asked("stranger")).status, (await world.request("GET", secrets)).status]).toEqual([401, 401]);
  const requestTls = { ca: world.ca, cert: admin.certificate, key: admin.privateKey };
  const dispatcher = new ProxyAgent({ uri: world.env.HTTPS_PROXY, requestTls });
  expect((await world.request("GET", `${url}/openapi/v3`, { dispatcher })).status).toBe(200);
});

test("the servers end when the sandbox is killed", async () => {
  const holder = "console.log(process.env.KUBECONFIG); process.stdin.resume(); setInterval(() => console.log(), 200)";
  const { child, output } = startGarboard(["sandbox", "run", "--kube=management", "--", "node", "-e", holder], {
    env: { ...process.env, TMPDIR: box.file("killed/.keep", "").replace("/.keep", "") },
  });
  await expect.poll(() => output.stdout, patiently).toContain("kubeconfig");
  const { port } = new URL(parse(readFileSync(output.stdout.trim(), "utf8")).clusters[0].cluster.server);
  const listens = () =>
    new Promise((resolve) => {
      const socket = connect(port, "127.0.0.1", () => resolve(socket.destroy() && true));
      socket.on("error", () => resolve(false));
    });
  expect(await listens()).toBe(true);
  child.kill("SIGKILL");
  child.stdout.destroy();
  await expect.poll(listens, patiently).toBe(false);
});
