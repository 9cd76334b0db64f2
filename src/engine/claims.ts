import type { Change } from "./plan.ts";
import type { Knowledge } from "./value.ts";

/** The ids, in lower case, of what a change needs: its object, be it there already, to be made, or only referred to. */
export function idsNeeded({ resource, found, stray }: Change, expected: Knowledge): string[] {
  const ids = stray ? [] : [found?.id, expected(resource)?.id];
  return ids.flatMap((id) => (typeof id === "string" ? id.toLowerCase() : []));
}
