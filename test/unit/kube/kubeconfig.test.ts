import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { openKubeconfig } from "../../../src/kube/kubeconfig.ts";
import { overriddenKubeconfig } from "../../../src/kube/kubeconfig-overrides.ts";
import { Redactor } from "../../../src/net/redactor.ts";

const root = mkdtempSync(join(tmpdir(), "garboard-test-"));
afterAll(() => rmSync(root, { recursive: true }));

const access = (localAccess, env = {}) => ({ env, redactor: new Redactor(), localAccess });
const kubeconfig = (user, cluster = {}) =>
  JSON.stringify({
    "current-context": "a",
    contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
    clusters: [{ name: "a", cluster: { server: "https://kube.example/", ...cluster } }],
    users: [{ name: "a", user }],
  });

function file(name, text) {
  writeFileSync(join(root, name), text);
  return join(root, name);
}

test("KUBECONFIG's files are merged with the first winning, and paths start from their own file", async () => {
  file("token", "from-a-file\n");
  const first = file("first", `\uFEFFusers:\r\n- { name: a, user: { tokenFile: token } }\r\n`);
  const KUBECONFIG = [join(root, "missing"), first, file("second", kubeconfig({ token: "loses" }))].join(delimiter);
  const { server, credential } = await (await openKubeconfig({}, access(true, { KUBECONFIG }))).connect();
  expect([server, await credential.headers()]).toEqual([
    "https://kube.example",
    { authorization: "Bearer from-a-file" },
  ]);
});

test.each([
  [3_600_000, "x"],
  [0, "xxx"],
])("a plug-in whose token lasts %i ms runs as often as %s", async (lifeMs, runs) => {
  const log = file(`runs-${lifeMs}`, "");
  const script = `fs.appendFileSync(process.env.LOG, "x");
    console.log(JSON.stringify({ status: { token: "from-a-plug-in", expirationTimestamp: new Date(Date.now() + ${lifeMs}) } }))`;
  const exec = {
    apiVersion: "client.authentication.k8s.io/v1",
    command: process.execPath,
    args: ["-e", script],
    env: [{ name: "LOG", value: log }],
  };
  const { credential } = await (await openKubeconfig({ text: kubeconfig({ exec }) }, access(true))).connect();
  await credential.headers();
  expect([await credential.headers(), readFileSync(log, "utf8")]).toEqual([
    { authorization: "Bearer from-a-plug-in" },
    runs,
  ]);
});

test.each([
  [{}, "local-access-refused"],
  [{ path: join(root, "second") }, "local-access-refused"],
  [{ text: kubeconfig({ tokenFile: join(root, "token") }) }, "local-access-refused"],
  [{ text: kubeconfig({ "client-key": join(root, "token") }) }, "local-access-refused"],
  [{ text: kubeconfig({ exec: { apiVersion: "v", command: "true" } }) }, "local-access-refused"],
  [{ text: kubeconfig({ "auth-provider": { name: "oidc" } }) }, "kubeconfig-invalid"],
  [{ text: kubeconfig({ token: "t" }, { "insecure-skip-tls-verify": true }) }, "kubeconfig-invalid"],
  [{ text: kubeconfig({ token: "t" }, { server: "http://kube.example" }) }, "kubeconfig-invalid"],
  [{ text: kubeconfig({ token: "t" }), context: "b" }, "kubeconfig-invalid"],
])("a tenant's kubeconfig is refused: %#", async (choice, code) => {
  await expect(openKubeconfig(choice, access(false))).rejects.toMatchObject({ problems: [{ code }] });
});

test("flags change the context as kubectl's do, and the file's paths still start from the file", async () => {
  file("token", "from-a-file\n");
  const users = [{ name: "b", user: { tokenFile: "token", as: "nobody" } }];
  const KUBECONFIG = [
    file("own", kubeconfig({ token: "a" }, { "tls-server-name": "old" })),
    file("other", JSON.stringify({ users })),
  ].join(delimiter);
  const open = async (flags) => {
    const text = await overriddenKubeconfig(flags, { KUBECONFIG });
    const { server, tls, credential } = await (await openKubeconfig({ text }, access(true))).connect();
    return [server, tls, await credential.headers()];
  };
  expect(await overriddenKubeconfig({ context: "a", insecureSkipTlsVerify: false }, { KUBECONFIG })).toBeUndefined();
  expect(await open({ server: "new.example:6443", token: "t" })).toEqual([
    "https://new.example:6443",
    {},
    { authorization: "Bearer t" },
  ]);
  expect(
    await open({
      user: "b",
      as: "zoë",
      asGroup: ["a,b", "c"],
      asUserExtra: ["acme.example/k=1", "acme.example/k=x=y"],
    }),
  ).toEqual([
    "https://kube.example",
    { servername: "old" },
    {
      authorization: "Bearer from-a-file",
      "impersonate-user": ["zo\u00c3\u00ab"],
      "impersonate-group": ["a,b", "c"],
      "impersonate-extra-acme.example%2Fk": ["1", "x=y"],
    },
  ]);
  for (const flags of [
    { asGroup: ["a"] },
    { as: "a\r\nb: c" },
    { cluster: "missing" },
    { context: "missing", server: "a" },
  ]) {
    await expect(open(flags)).rejects.toMatchObject({ problems: [{ code: "kubeconfig-invalid" }] });
  }
});
