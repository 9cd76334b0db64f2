import type { Call } from "./call.ts";
import { armError } from "./errors.ts";
import type { Resource } from "./store.ts";
import { sameId } from "./target.ts";

interface Filter {
  readonly byTag: boolean;
  matches(resource: Resource): boolean;
}

const quoted = "'((?:[^']|'')*)'";
const tagFilter = new RegExp(`^tagName eq ${quoted}(?: and tagValue eq ${quoted})?$`, "i");
const comparison = `(resourceType|name|location) eq ${quoted}`;
const fieldFilter = new RegExp(`^${comparison}(?: (?:and|or) ${comparison})*$`, "i");
const unquoted = (text: string) => text.replaceAll("''", "'");

/** The `$filter` of a list. A tag filter stands alone, and groups take no other. */
export function filterOf({ request }: Call, of: "groups" | "resources"): Filter {
  const text = request.url.searchParams.get("$filter")?.trim();
  if (!text) return { byTag: false, matches: () => true };
  const [, name, value] = tagFilter.exec(text) ?? [];
  if (name !== undefined) {
    const isWanted = ([key, held]: [string, string]) =>
      sameId(key, unquoted(name)) && (value === undefined || held === unquoted(value));
    return { byTag: true, matches: ({ tags }) => Object.entries(tags ?? {}).some(isWanted) };
  }
  if (of === "resources" && fieldFilter.test(text)) return { byTag: false, matches: byFields(text) };
  throw armError(400, "InvalidFilterInQueryString", `Invalid $filter '${text}' specified in the query string.`);
}

function byFields(text: string): Filter["matches"] {
  const alternatives: Filter["matches"][][] = [];
  for (const [, joint = "or", field = "", value = ""] of text.matchAll(
    new RegExp(`(?:(and|or) )?${comparison}`, "gi"),
  )) {
    if (sameId(joint, "or")) alternatives.push([]);
    const key = sameId(field, "resourceType") ? "type" : field.toLowerCase();
    alternatives.at(-1)?.push((resource) => sameId(String(resource[key]), unquoted(value)));
  }
  return (resource) => alternatives.some((all) => all.every((matches) => matches(resource)));
}
