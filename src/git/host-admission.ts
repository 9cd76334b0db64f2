import { promisify } from "node:util";
import type { Environment } from "../common/environment.ts";
import { messageOf, ProblemError, TransientError } from "../common/problem.ts";
import type { Session } from "../engine/session.ts";

/** Applies the host policy to the git program. Returns the settings that tie git to the addresses that were judged. */
export async function admitRemote(remote: string, { hosts, env }: Session): Promise<Record<string, string>> {
  if (!hosts) return {};
  const { host, hostname, port } = new URL(remote);
  hosts.admit({ use: "git", name: host });
  if (goesThroughProxy(hostname, env)) return {};
  const found = await promisify(hosts.lookup("git"))(hostname, { all: true }).catch((error: unknown) => {
    if (error instanceof ProblemError) throw error;
    const message = `${hostname} cannot be reached from here.`;
    throw new TransientError({ code: "unreachable", message, cause: messageOf(error), fix: "Check the host name." });
  });
  const addresses = typeof found === "string" ? [found] : found.map(({ address }) => address);
  const spelled = addresses.map((address) => (address.includes(":") ? `[${address}]` : address));
  return { "http.curloptResolve": `${hostname}:${port || 443}:${spelled.join()}` };
}

/** A proxy looks the name up itself. */
function goesThroughProxy(hostname: string, env: Environment): boolean {
  const direct = (env.no_proxy ?? env.NO_PROXY ?? "").split(/[\s,]+/).filter(Boolean);
  const bypasses = (entry: string) => entry === "*" || `.${hostname}`.endsWith(`.${entry.replace(/^\./, "")}`);
  return Boolean(env.https_proxy || env.HTTPS_PROXY) && !direct.some(bypasses);
}
