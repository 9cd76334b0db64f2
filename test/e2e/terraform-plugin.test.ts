import { generateKeyPairSync, X509Certificate } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Client, credentials } from "@grpc/grpc-js";
import sshpk from "sshpk";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { install as installFrom, programIn } from "../../src/terraform/mirror.ts";
import { messages } from "../../src/terraform/protocol/messages.ts";
import { garboard, run, start } from "../support/cli.ts";

const folder = mkdtempSync(join(tmpdir(), "garboard-plugin-"));
const home = join(folder, "a home");
const program = programIn(join(home, ".terraform.d", "plugins"));
const install = (...args) => garboard(["terraform", "install", ...args], { env: { ...process.env, HOME: home } });

// Terraform's own certificate is on this curve.
const key = generateKeyPairSync("ec", { namedCurve: "P-521" }).privateKey.export({ type: "pkcs8", format: "pem" });
const certificate = sshpk
  .createSelfSignedCertificate(sshpk.identityForHost("localhost"), sshpk.parsePrivateKey(key, "pem"), {
    purposes: ["clientAuth"],
  })
  .toBuffer("pem");

beforeAll(async () => {
  // Below such a file, Node refuses a script whose name ends in a version.
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  expect(await install()).toMatchObject({ code: 0 });
});
afterAll(() => rmSync(folder, { recursive: true }));

async function launch(env = {}, cwd = folder) {
  const plugin = start(program, [], { cwd, env: { ...process.env, PLUGIN_CLIENT_CERT: `${certificate}`, ...env } });
  onTestFinished(async () => {
    plugin.child.kill();
    await plugin.finished;
  });
  await vi.waitUntil(() => plugin.output.stdout.endsWith("\n"), 60_000);
  const [, , , socket, , der] = plugin.output.stdout.trim().split("|");
  const own = new X509Certificate(Buffer.from(der, "base64"));
  function call(path, pair = [Buffer.from(key), certificate]) {
    const client = new Client(`unix:${socket}`, credentials.createSsl(Buffer.from(own.toString()), ...pair));
    const same = (bytes) => bytes;
    return new Promise((resolve, reject) =>
      client.makeUnaryRequest(path, same, same, Buffer.alloc(0), (error, bytes) =>
        error ? reject(error) : resolve(bytes),
      ),
    ).finally(() => client.close());
  }
  return { ...plugin, socket, own, call };
}

const schemaCall = "/tfplugin6.Provider/GetProviderSchema";

test("the handshake is one line with an unpadded certificate for localhost, and only Terraform is served", async () => {
  const { output, own, call } = await launch();
  expect(output.stdout).toMatch(/^1\|6\|unix\|[^|]+\|grpc\|[A-Za-z0-9+/]+\n$/);
  expect(own.subjectAltName).toBe("DNS:localhost");
  const { resources } = messages.lookupType("Schemas").decode(await call(schemaCall));
  expect(Object.keys(resources)).toContain("garboard_aks_cluster");
  await expect(call(schemaCall, [])).rejects.toThrow("UNAVAILABLE");
});

test("it outlives Ctrl-C, and on Shutdown exits and removes its socket", async () => {
  const { child, call, finished, socket } = await launch();
  child.kill("SIGINT");
  await call("/tfplugin6.Provider/StopProvider");
  // The process may end before its answer has left, which Terraform accepts.
  await call("/plugin.GRPCController/Shutdown").catch(() => {});
  expect((await finished).code).toBe(0);
  expect(existsSync(dirname(socket))).toBe(false);
});

test("a TMPDIR that is too long for a socket does no harm", async () => {
  const long = join(folder, "t".repeat(130));
  mkdirSync(long);
  const { call } = await launch({ TMPDIR: long });
  expect((await call(schemaCall)).length).toBeGreaterThan(0);
});

test("it says what it is when a person starts it, and reads no .env file", async () => {
  writeFileSync(join(folder, ".env"), `PLUGIN_CLIENT_CERT="${certificate}"`);
  expect(await run(program, [], { cwd: folder })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("This is a provider"),
  });
});

test("installing again gives the same launcher anywhere, and a folder that cannot be written is named", async () => {
  const other = join(folder, "other");
  for (const _ of [1, 2]) expect((await install("--dir", other)).code).toBe(0);
  expect(readFileSync(programIn(other), "utf8")).toBe(readFileSync(program, "utf8"));
  expect(await install("--dir", program)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Cannot install in"),
  });
});

test("the copy of a read-only installation can be written, so that it can be finished and replaced", async () => {
  const bundle = join(folder, "read-only");
  mkdirSync(bundle);
  writeFileSync(join(bundle, "garboard.js"), "", { mode: 0o444 });
  chmodSync(bundle, 0o555);
  onTestFinished(() => chmodSync(bundle, 0o755));
  const lib = join(await installFrom(bundle, join(folder, "from-read-only")), "lib");
  for (const path of [lib, join(lib, "garboard.js")]) expect(statSync(path).mode & 0o200).toBe(0o200);
});
