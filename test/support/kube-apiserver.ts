import { randomUUID } from "node:crypto";
import { tmpdir } from "node:os";
import { Agent } from "undici";
import { Issuer } from "../../src/sandbox/kube/issuer.ts";
import { isOnPath } from "../../src/sandbox/kube/real/programs.ts";
import { startServers } from "../../src/sandbox/kube/real/servers.ts";
import { kubeClient } from "./gitops-world.ts";

export function requireProgram(name) {
  if (!isOnPath(name)) throw new Error(`This test needs ${name} on PATH.`);
}

/** A real etcd and kube-apiserver on loopback, with no controllers. */
export async function startKubeApiserver() {
  const token = randomUUID();
  const { endpoint, stop } = await startServers(tmpdir(), token, new Issuer());
  const { url, ca } = endpoint;
  return { ...kubeClient(url, token, new Agent({ connect: { ca } })), url, ca, token, stop };
}
