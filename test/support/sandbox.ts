import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fetch, ProxyAgent } from "undici";
import { garboardPath, loopbackOnly, run, startGarboard } from "./cli.ts";

// Prints the environment that it was given, then keeps the sandbox open until its input closes.
const holder = "console.log(JSON.stringify(process.env)); process.stdin.resume()";

/** Runs the built CLI's `sandbox run` until `stop()`. `args` are further options, and `env` is added outside. */
export async function startSandbox({ faults = [], lag = undefined, args = [], env: outside = {} } = {}) {
  const options = [...faults.flatMap((fault) => ["--fault", fault]), ...(lag === undefined ? [] : ["--lag", `${lag}`])];
  const command = [garboardPath, "sandbox", "run", ...options, ...args, "--", process.execPath, "-e", holder];
  const child = spawn(process.execPath, command, {
    env: { ...process.env, ...outside, NODE_OPTIONS: loopbackOnly },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  const { value: line } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  if (!line) throw new Error("The sandbox did not start; its error is above.");
  const env = JSON.parse(line);
  const ca = readFileSync(env.SSL_CERT_FILE, "utf8");
  const dispatcher = new ProxyAgent({ uri: env.HTTPS_PROXY, requestTls: { ca } });
  const files = mkdtempSync(join(tmpdir(), "garboard-test-"));
  const inside = (settings = {}) => ({ ...settings, env: { ...env, ...settings.env } });
  const report = async (name) => {
    const text = await (await fetch(`${env.GARBOARD_SANDBOX_URL}/${name}`)).text();
    return text.split("\n").flatMap((json) => (json ? [JSON.parse(json)] : []));
  };
  let armToken;

  const box = {
    env,
    /** The sandbox's certificate authority, as PEM. */
    ca,
    start: (args, settings) => startGarboard(args, inside(settings)),
    garboard: (args, settings) => box.start(args, settings).finished,
    run: (program, args, settings) => run(program, args, inside(settings)),
    fetch: (url, init) => fetch(url, { dispatcher, ...init }),
    /** Calls ARM as the sandbox's public caller. `path` carries its api-version, and may be a whole URL. */
    async arm(method, path, body = undefined, headers = {}) {
      armToken ??= await signIn(box);
      const response = await box.fetch(new URL(path, "https://management.azure.com"), {
        method,
        headers: { authorization: `Bearer ${armToken}`, "content-type": "application/json", ...headers },
        body: body === undefined ? undefined : JSON.stringify(body),
      });
      const text = await response.text();
      return {
        status: response.status,
        headers: Object.fromEntries(response.headers),
        body: text ? JSON.parse(text) : undefined,
      };
    },
    /** Makes a control call, such as `/clusters`. */
    async control(path) {
      const response = await fetch(env.GARBOARD_SANDBOX_URL + path, { method: "POST" });
      if (!response.ok) throw new Error(await response.text());
      return response.json();
    },
    log: () => report("log"),
    inventory: () => report("inventory"),
    file(name, text) {
      const path = join(files, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
      return path;
    },
    async stop() {
      await dispatcher.destroy();
      child.stdin.end();
      await closed;
      rmSync(files, { recursive: true, force: true });
    },
  };
  return box;
}

async function signIn({ env, fetch }) {
  const body = new URLSearchParams({
    grant_type: "client_credentials",
    client_id: env.AZURE_CLIENT_ID,
    client_secret: env.AZURE_CLIENT_SECRET,
    scope: "https://management.azure.com/.default",
  });
  const url = `https://login.microsoftonline.com/${env.AZURE_TENANT_ID}/oauth2/v2.0/token`;
  // A network fault hits the same request at most twice in a row.
  for (let attempt = 0; attempt < 3; attempt++) {
    const response = await fetch(url, { method: "POST", body }).catch(() => undefined);
    if (response?.ok) return (await response.json()).access_token;
  }
  throw new Error("The sandbox refused its own caller's sign-in.");
}
