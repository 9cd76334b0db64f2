import { causeOf, ProblemError } from "../../common/problem.ts";
import { type Marker, markerInTags, sameManifest } from "../../engine/marker.ts";
import { absent, type Observation, type ResourceType } from "../../engine/resource-type.ts";
import type { Marked } from "../../engine/scope.ts";
import { ownershipByTags } from "../../engine/tags.ts";
import type { Api, Query } from "./client.ts";
import { hasStatus, StateError } from "./error.ts";
import { activityOf, type Item, isLeaving, isLive, nameOf } from "./wire.ts";

export interface Search {
  readonly collection: string;
  readonly query: Query & { readonly compartmentId: string };
  /** Without it, any object of the listing stands where ours would. */
  readonly name: string | undefined;
  /** Passes over an object that has our marker and another name. */
  readonly onlyByName?: boolean;
}

/** Names are not unique and lists have no tag filter. So: the object with our marker, else the one with our name. */
export async function observeOwned<State extends Item>(api: Api, { collection, query, name, onlyByName }: Search) {
  const { marker } = api.context;
  const listed = await api.listLive<Item>(collection, query);
  const named = listed.filter((item) => name === undefined || nameOf(item) === name);
  const marked = (onlyByName ? named : listed).filter((item) => partOf(item, marker) === marker.part);
  const matches = marked.length > 0 ? marked : named;
  const match = onlyOne(matches, marked.length > 0 ? "carry this manifest's marker" : "stand where ours would");
  // A listing may be stale, and has no etag.
  const state = match && (await readListed<State>(api, collection, match));
  if (!state || !isLive(state)) return absent;
  const pending = activityOf(state);
  return { ...ownershipByTags(state.freeformTags, marker), id: state.id, state, pending } satisfies Observation<State>;
}

/** To list takes less permission than to read, so a 404 for what is listed as alive does not prove that it has gone. */
function readListed<State>(api: Api, collection: string, listed: Item) {
  return api.get<State>([collection, listed.id]).catch((error: unknown) => {
    if (!hasStatus(error, 404)) throw error;
    if (isLeaving(listed)) return undefined;
    throw new StateError({
      code: "oci-denied",
      message: `OCI lists ${nameOf(listed)} (${listed.id}), but does not show it.`,
      cause: causeOf(error),
      fix: "Allow the caller to read it (docs/oci.md). If it has just been deleted, run the command again.",
    });
  });
}

export function onlyOne<Entry extends Item>(matches: readonly Entry[], what: string): Entry | undefined {
  if (matches.length < 2) return matches[0];
  throw new ProblemError({
    code: "oci-ambiguous",
    message: `${matches.length} objects ${what}, and Garboard does not guess.`,
    cause: matches.map((item) => `${nameOf(item)} (${item.id})`).join(", "),
    fix: "Delete or rename the one that is not wanted and remove its garboard- tags, or refer to one by its id.",
  });
}

/** Which of the manifest's objects this is, whichever door made it. */
export function partOf(item: Item, manifest: Marker): string | undefined {
  const found = markerInTags(item.freeformTags);
  return sameManifest(found, manifest) ? found.part : undefined;
}

/** For a sweep: the manifest's objects in a listing. `where` is their address but for the name. */
export function markedIn(
  items: readonly Item[],
  manifest: Marker,
  type: object,
  noun: string,
  where: object,
): Marked[] {
  return items.flatMap((item) => {
    const part = partOf(item, manifest);
    const name = nameOf(item);
    const marked = { type: type as ResourceType, id: item.id, label: `${noun} ${name}`, address: { ...where, name } };
    return part ? { ...marked, part } : [];
  });
}
