import { once } from "node:events";
import { request as plainRequest } from "node:http";
import { request as secureRequest } from "node:https";
import { connect, type Socket } from "node:net";
import type { Environment } from "../common/environment.ts";
import type { HostPolicy } from "./host-policy.ts";
import { proxyFor } from "./proxy.ts";

export interface Route {
  readonly env: Environment;
  readonly hosts?: HostPolicy | undefined;
}

/** A socket to a Git host's SSH port: through the proxy's CONNECT where there is one. `signal` ends only the dialling. */
export async function openTunnel(host: string, port: number, { env, hosts }: Route, signal: AbortSignal) {
  hosts?.admit({ use: "git", name: host });
  const proxy = proxyFor(host, env, port);
  if (proxy) return throughProxy(proxy, `${host}:${port}`, signal);
  const socket = connect({ host, port, lookup: hosts?.lookup("git") });
  await once(socket, "connect", { signal }).catch((error: unknown) => {
    socket.destroy();
    throw error;
  });
  return socket;
}

async function throughProxy(proxy: URL, target: string, signal: AbortSignal): Promise<Socket> {
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString("base64");
  const headers = { host: target, ...(proxy.username && { "proxy-authorization": `Basic ${login}` }) };
  const request = proxy.protocol === "https:" ? secureRequest : plainRequest;
  const asking = request(proxy.origin, { method: "CONNECT", path: target, headers, agent: false }).end();
  const [answer, socket, early] = await once(asking, "connect", { signal }).catch((error: unknown) => {
    asking.on("error", () => {}).destroy();
    throw error;
  });
  if (answer.statusCode !== 200) {
    socket.destroy();
    throw new Error(`The proxy answered CONNECT ${target} with HTTP ${answer.statusCode}.`);
  }
  // An SSH server speaks first, so its greeting may arrive with the proxy's answer.
  socket.unshift(early);
  return socket;
}
