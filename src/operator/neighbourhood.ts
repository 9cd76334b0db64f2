import { ProblemError } from "../common/problem.ts";
import type { Manifest } from "../engine/manifest.ts";
import { crossCheck } from "../manifest/cross-check.ts";
import type { Entry, Store } from "./store.ts";

/** The entries, and all that they refer to, however indirectly. */
export function withReferences(store: Store, entries: readonly Entry[]): Entry[] {
  const reached = new Map(entries.map((entry) => [entry.key, entry]));
  for (const entry of reached.values()) for (const next of store.references(entry)) reached.set(next.key, next);
  return [...reached.values()];
}

/**
 * The entry, with any that it refers to and that refer back to it, sorted by key. A cluster and its kubelet identity
 * can do so. Neither could finish first, so they are reconciled as one.
 */
export function circleOf(store: Store, entry: Entry): Entry[] {
  const reached = new Set(withReferences(store, [entry]).map(({ key }) => key));
  const circle = new Map([[entry.key, entry]]);
  for (const key of circle.keys()) {
    if (reached.size === 1) break;
    for (const referrer of store.referrers(key)) if (reached.has(referrer.key)) circle.set(referrer.key, referrer);
  }
  return [...circle.values()].sort((a, b) => (a.key < b.key ? -1 : 1));
}

/** Throws what `garboard validate` would find in the targets and in what they refer to. */
export function manifestsNeeded(store: Store, targets: readonly Entry[]): Manifest[] {
  const documents = withReferences(store, targets).map((entry) => entry.validated);
  const problems = [...documents.flatMap((document) => document.problems), ...crossCheck(documents)];
  if (problems.length > 0) throw new ProblemError(...problems);
  return documents.flatMap((document) => document.manifest ?? []);
}

/** What refers to the targets, as it may ask them for a feature. One that is invalid asks for nothing. */
export function manifestsAsking(store: Store, targets: readonly Entry[]): Manifest[] {
  return targets
    .flatMap(({ key }) => store.referrers(key))
    .flatMap((referrer) => {
      try {
        return manifestsNeeded(store, [referrer]);
      } catch {
        return [];
      }
    });
}
