import { createHmac } from "node:crypto";

interface Entry {
  readonly patterns: string[];
  readonly type: string;
  readonly key: string;
}

function matches(pattern: string, host: string): boolean {
  const [, salt, hash] = /^\|1\|(.+)\|(.+)$/.exec(pattern) ?? [];
  if (!salt) return pattern.replace(/^\[(.+)\]:22$/, "$1") === host;
  return createHmac("sha1", Buffer.from(salt, "base64")).update(host).digest("base64") === hash;
}

/** A known_hosts file, read as source-controller reads it. */
export function knownHosts(text: string, hostname: string, port: number) {
  const host = port === 22 ? hostname : `[${hostname}]:${port}`;
  const entries = text.split("\n").flatMap((line): Entry[] => {
    const [, patterns, type, key] = /^\s*([^#\s]\S*)\s+((?:ssh|ecdsa)-\S+)\s+(\S+)/.exec(line) ?? [];
    return patterns && type && key ? [{ patterns: patterns.split(","), type, key }] : [];
  });
  const types = [...new Set(entries.map(({ type }) => type))];
  const ours = entries.filter(({ patterns }) => patterns.some((pattern) => matches(pattern, host)));
  const trusted = types.map((type) => ours.find((entry) => entry.type === type)?.key);
  return {
    /** The types found anywhere in the file, whichever host they are for. */
    algorithms: `${types}` === "ssh-rsa" ? ["rsa-sha2-512", "rsa-sha2-256", "ssh-rsa"] : types,
    /** Why a host key is refused. Only the host's first key of each type counts. */
    objection(key: Buffer): string | undefined {
      if (trusted.includes(key.toString("base64"))) return undefined;
      return ours.length > 0 ? "knownhosts: key mismatch" : "knownhosts: key is unknown";
    },
  };
}
