import type { Problem } from "../common/problem.ts";
import { find } from "./decide.ts";
import type { Expansion } from "./expand.ts";
import type { Change } from "./plan.ts";
import type { Reader } from "./reader.ts";
import { Resource } from "./resource.ts";
import type { Marked, Sweep } from "./scope.ts";
import { type Knowledge, resolve, whenKnown } from "./value.ts";

export interface StraySearch {
  readonly expansions: readonly Expansion[];
  readonly wanted: readonly Change[];
  readonly knowledge: Knowledge;
  readonly read: Reader;
  skips(sweep: Sweep): boolean;
  warn(problem: Problem): void;
  report(resource: Resource, error: unknown): void;
}

/** Objects that carry a manifest's marker although no resource of the run asks for them. */
export async function findStrays(search: StraySearch): Promise<Change[]> {
  // Across all manifests: a grant that two of them need stays until neither does.
  const claimed = new Set(search.wanted.flatMap((change) => change.found?.id ?? []));

  async function sweepOnce(sweep: Sweep, first: Resource): Promise<Change[]> {
    const where = whenKnown(resolve(sweep.where, search.knowledge));
    if (!where || search.skips(sweep)) return [];
    const listed = await search.read(first, (context) =>
      sweep.list(where, context, (problem) => search.warn(first.locate(problem))),
    );
    const unclaimed = listed.filter(({ id }) => !claimed.has(id) && claimed.add(id));
    return (await Promise.all(unclaimed.map((marked) => confirm(marked, first)))).flat();
  }

  // A listing may be stale, so it only nominates.
  async function confirm({ type, part, label, address }: Marked, first: Resource): Promise<Change[]> {
    const reason = "its removal from the manifest";
    const resource = new Resource(first.manifest, type, { part, label, reason, address, desired: {} });
    const found = await search.read(resource, (context) => find(resource, address, context));
    if (found?.status !== "ours") return [];
    return [{ resource, address, desired: {}, action: "delete", fields: [], found, stray: true }];
  }

  const searches = search.expansions.flatMap(({ sweeps, resources: [first] }) =>
    first
      ? sweeps.map((sweep) =>
          sweepOnce(sweep, first).catch((error: unknown) => {
            search.report(first, error);
            return [];
          }),
        )
      : [],
  );
  return (await Promise.all(searches)).flat();
}
