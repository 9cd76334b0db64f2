import { generateKeyPairSync } from "node:crypto";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import sshpk from "sshpk";
import { fetch, ProxyAgent, request } from "undici";
import { CertificateAuthority } from "../../src/sandbox/core/authority.ts";
import { control } from "../../src/sandbox/core/control.ts";
import { Disruptions } from "../../src/sandbox/core/disruptions.ts";
import { enclose } from "../../src/sandbox/core/environment.ts";
import { answer } from "../../src/sandbox/core/exchange.ts";
import { RequestLog } from "../../src/sandbox/core/log.ts";
import { LoopbackProxy } from "../../src/sandbox/core/proxy.ts";
import { Tripwire } from "../../src/sandbox/core/tripwire.ts";
import { gitOpsServices } from "../../src/sandbox/flux/index.ts";
import { run } from "./cli.ts";

/** The Git, Kubernetes and Flux side of the sandbox in this process, so that tests get clusters without a cloud. */
export async function startGitOpsWorld() {
  const directory = mkdtempSync(join(tmpdir(), "garboard-test-"));
  const authority = new CertificateAuthority();
  const ca = authority.certificate;
  const faults = new Set();
  const call = (request) =>
    answer(
      services.find((one) => one.answersFor(request.url.hostname)),
      request,
    );
  const { services, clusterHost } = await gitOpsServices({
    faults,
    lagMs: 0,
    delayScale: 1,
    issuers: new Map(),
    directory,
    authority,
    call,
  });
  const logFile = join(directory, "requests.jsonl");
  const log = new RequestLog(logFile);
  const proxy = new LoopbackProxy({
    services,
    authority,
    log,
    disruptions: new Disruptions(faults),
    tripwire: new Tripwire(),
  });
  const proxyUrl = await proxy.listen();
  const enclosed = enclose(process.env, { directory, proxyUrl, authorityCertificate: ca, garboard: [] });
  const env = Object.assign(enclosed, ...services.map((service) => service.environment?.()));
  const dispatcher = new ProxyAgent({ uri: proxyUrl, requestTls: { ca } });

  const send = (method, url, init) => exchange(method, url, { dispatcher, ...init });

  let clusters = 0;
  const world = {
    env,
    ca,
    directory,
    faults,
    control: async (path) => (await control("POST", path, services, log)).json,
    request: send,
    fetch: (url, init) => fetch(url, { dispatcher, ...init }),
    log: () =>
      readFileSync(logFile, "utf8")
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    git: (args, cwd = directory) => run("git", args, { env, cwd }),
    github: (method, path, body) =>
      send(method, `https://api.github.com${path}`, {
        body,
        headers: { authorization: `Bearer ${env.GITHUB_TOKEN}` },
      }),

    /** Commits to acme/fleet on github.com, where null removes a file, and gives the commit's id. */
    async push(files) {
      const clone = mkdtempSync(join(directory, "clone-"));
      await world.git(["clone", "https://github.com/acme/fleet.git", clone]);
      for (const [name, text] of Object.entries(files)) {
        mkdirSync(dirname(join(clone, name)), { recursive: true });
        if (text === null) rmSync(join(clone, name));
        else writeFileSync(join(clone, name), text);
      }
      const script = "git add -A && git commit -qm Change && git push -q && git rev-parse HEAD";
      const { code, stdout, stderr } = await run("sh", ["-c", script], { env, cwd: clone });
      if (code !== 0) throw new Error(stderr);
      return stdout.trim();
    },

    async cluster(authenticate, real = false) {
      const host = `cluster-${++clusters}.acme.example`;
      const { admin, stop } = await clusterHost.start({ host, kubernetesVersion: "1.35.1", authenticate }, real);
      const url = `https://${host}`;
      return { url, admin, stop, ...kubeClient(url, admin.token, dispatcher) };
    },

    async stop() {
      await dispatcher.destroy();
      proxy.close();
      await Promise.all(services.map((service) => service.stop?.()));
      rmSync(directory, { recursive: true, force: true });
    },
  };
  return world;
}

export function pathOf({ apiVersion, kind, metadata: { namespace, name } }) {
  const scope = namespace ? `/namespaces/${namespace}` : "";
  const plural = `${kind.toLowerCase().replace(/y$/, "ie")}s`;
  return `/${apiVersion === "v1" ? "api" : "apis"}/${apiVersion}${scope}/${plural}/${name}`;
}

export function sshKey(type = "ed25519", options = undefined) {
  const pkcs8 = generateKeyPairSync(type, options).privateKey.export({ type: "pkcs8", format: "pem" });
  const key = sshpk.parsePrivateKey(pkcs8, "pkcs8");
  return { pkcs8, openssh: key.toString("openssh"), publicKey: key.toPublic().toString("ssh") };
}

async function exchange(method, url, { body, headers, ...init } = {}) {
  const response = await fetch(url, { method, headers, body: body && JSON.stringify(body), ...init });
  const text = await response.text();
  const json = response.headers.get("content-type")?.includes("json") && text;
  return { status: response.status, headers: response.headers, body: json ? JSON.parse(text) : text };
}

export function kubeClient(url, token, dispatcher) {
  const authorization = `Bearer ${token}`;
  const send = (method, path, body, type = "application/json") =>
    exchange(method, url + path, { body, dispatcher, headers: { authorization, "content-type": type } });
  return {
    send,
    get: async (path) => (await send("GET", path)).body,
    merge: (path, patch) => send("PATCH", path, patch, "application/merge-patch+json"),
    apply: (object, query = "fieldManager=test") =>
      send("PATCH", `${pathOf(object)}?${query}`, object, "application/apply-patch+yaml"),
    async *lines(path) {
      const { body } = await request(url + path, { dispatcher, headers: { authorization } });
      try {
        yield* createInterface(body.on("error", () => {}).pipe(new PassThrough()));
      } finally {
        body.destroy();
      }
    },
  };
}
