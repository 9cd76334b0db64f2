import { ProblemError } from "../common/problem.ts";
import type { Context } from "../engine/session.ts";
import type { GitTarget } from "./credential.ts";
import { hostKeyChanged, keysIn, typeOf } from "./known-hosts.ts";
import { fingerprintOf } from "./ssh-key.ts";

export interface HostKeys {
  /** Each as `type base64`. */
  readonly keys: readonly string[];
  /** `pinned` by the user, `published` by the host's API over TLS, or `scanned` with nothing to vouch for them. */
  readonly origin: "pinned" | "published" | "scanned";
  /** `keys`, and those that git.hostKeyAlgorithms leaves out. */
  readonly offered: readonly string[];
}

export interface KeySources {
  readonly knownHosts?: string | undefined;
  published?(): Promise<string[] | undefined>;
}

export async function findHostKeys(target: GitTarget, sources: KeySources, context: Context): Promise<HostKeys> {
  const found = await allKeys(target, sources, context);
  const types = (target.hostKeyAlgorithms ?? []).map((name) => name.replace(/^rsa-sha2-\d+$/, "ssh-rsa"));
  const keys = found.keys.filter((key) => types.length === 0 || types.includes(typeOf(key))).sort();
  if (keys.length > 0) return { ...found, keys, offered: found.keys };
  throw new ProblemError({
    code: "invalid-value",
    message: `${target.ssh.host} has no host key of a type in git.hostKeyAlgorithms.`,
    fix: `Use one of: ${found.keys.map(typeOf).join(", ")}.`,
    field: "spec.git.hostKeyAlgorithms",
  });
}

async function allKeys(target: GitTarget, sources: KeySources, context: Context): Promise<Omit<HostKeys, "offered">> {
  const { ssh, hostKeyPins = [] } = target;
  const pins = hostKeyPins.length > 0 ? hostKeyPins : keysIn(sources.knownHosts ?? "", ssh);
  const whole = pins.filter((pin) => pin.includes(" "));
  if (whole.length > 0 && whole.length === pins.length) return { keys: whole, origin: "pinned" };
  const published = await sources.published?.();
  const scan = async () => (await import("./ssh/client.ts")).scanHostKeys(ssh, context);
  const offered = published ?? (await context.cached(`scan of ${ssh.host}:${ssh.port}`, scan));
  if (pins.length === 0) return { keys: offered, origin: published ? "published" : "scanned" };
  const keys = offered.filter((key) => pins.includes(key) || pins.includes(fingerprintOf(key)));
  if (keys.length === 0) throw new ProblemError(hostKeyChanged(ssh, pins, offered));
  return { keys, origin: "pinned" };
}
