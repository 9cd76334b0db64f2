import { isRecord } from "../common/records.ts";

const scales: Record<string, number> = {
  "": 1,
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
};

/**
 * The path of the first field that `wanted` sets and `live` does not match. What the server or anyone
 * else adds is no drift, since a server-side apply would not take it away.
 */
export function firstDrift(wanted: unknown, live: unknown, path = ""): string | undefined {
  if (Array.isArray(wanted)) return driftInList(wanted, Array.isArray(live) ? live : [], path);
  if (!isRecord(wanted)) return sameScalar(wanted, live, path) ? undefined : path;
  for (const [key, value] of Object.entries(wanted)) {
    const drift = firstDrift(value, isRecord(live) ? live[key] : undefined, path ? `${path}.${key}` : key);
    if (drift) return drift;
  }
  return undefined;
}

function driftInList(wanted: unknown[], live: unknown[], path: string): string | undefined {
  // Webhooks add to lists of objects, such as containers and tolerations. Lists of scalars are replaced whole.
  if (!wanted.every(isRecord)) {
    return wanted.length === live.length && wanted.every((item, at) => !firstDrift(item, live[at], path))
      ? undefined
      : path;
  }
  for (const [at, item] of wanted.entries()) {
    if (live.some((candidate) => !firstDrift(item, candidate, path))) continue;
    const namesake = item.name ? live.find((other) => isRecord(other) && other.name === item.name) : undefined;
    return namesake ? firstDrift(item, namesake, `${path}[${item.name}]`) : `${path}[${at}]`;
  }
  return undefined;
}

function sameScalar(wanted: unknown, live: unknown, path: string): boolean {
  if (wanted === live || wanted === null) return true;
  // The server leaves out zero values, and stores quantities in their shortest form: 1000m is 1.
  if (live === undefined) return !wanted;
  return /\.(limits|requests|hard)\./.test(path) && quantity(wanted) === quantity(live);
}

function quantity(value: unknown): number {
  const [, amount, suffix = ""] = /^([0-9.]+)([A-Za-z]*)$/.exec(String(value)) ?? [];
  return Number(amount) * (scales[suffix] ?? Number.NaN);
}
