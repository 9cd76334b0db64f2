import { spawn, spawnSync } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Agent } from "undici";
import { expect, vi } from "vitest";
import { kubeClient } from "./gitops-world.ts";

export function requireProgram(name) {
  if (spawnSync(name, ["--help"]).error) throw new Error(`This test needs ${name} on PATH.`);
}

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** A real etcd and kube-apiserver on loopback, with no controllers. */
export async function startKubeApiserver() {
  ["etcd", "kube-apiserver"].forEach(requireProgram);
  const cwd = mkdtempSync(join(tmpdir(), "garboard-test-"));
  const [port, ...etcdPorts] = await freePorts(3);
  const [clients, peers] = etcdPorts.map((number) => `http://127.0.0.1:${number}`);
  const token = randomUUID();
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  writeFileSync(join(cwd, "accounts.key"), privateKey.export({ type: "pkcs1", format: "pem" }));
  writeFileSync(join(cwd, "tokens.csv"), `${token},admin,admin,system:masters\n`);

  const launch = (program, flags) =>
    spawn(
      program,
      Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
      { cwd, stdio: "ignore" },
    );
  const children = [
    launch("etcd", {
      "listen-client-urls": clients,
      "advertise-client-urls": clients,
      "listen-peer-urls": peers,
      "initial-advertise-peer-urls": peers,
      "initial-cluster": `default=${peers}`,
    }),
    launch("kube-apiserver", {
      "etcd-servers": clients,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "endpoint-reconciler-type": "none",
      "secure-port": port,
      "cert-dir": cwd,
      "token-auth-file": "tokens.csv",
      "authorization-mode": "RBAC",
      "service-account-key-file": "accounts.key",
      "service-account-signing-key-file": "accounts.key",
      "service-account-issuer": "https://kubernetes.default.svc",
      "service-cluster-ip-range": "10.0.0.0/16",
    }),
  ];
  const exited = Promise.all(children.map((child) => once(child, "exit")));
  async function stop() {
    for (const child of children) child.kill("SIGKILL");
    await exited;
    rmSync(cwd, { recursive: true, force: true });
  }

  const url = `https://127.0.0.1:${port}`;
  async function connect() {
    const ca = readFileSync(join(cwd, "apiserver.crt"), "utf8");
    const client = kubeClient(url, token, new Agent({ connect: { ca } }));
    for (const path of ["/readyz", "/api/v1/namespaces/default"])
      expect((await client.send("GET", path)).status).toBe(200);
    return { ...client, url, ca, token, stop };
  }
  return vi.waitFor(connect, { timeout: 120_000, interval: 200 }).catch(async (error) => {
    await stop();
    throw error;
  });
}
