import type { Description, Discovered, Territory } from "../engine/kind.ts";
import { isMarkerTag, markerInTags, markerText } from "../engine/marker.ts";
import { mergeTags } from "../engine/tags.ts";
import { apiFor, homeIdentity } from "./api/regions.ts";
import { type Item, nameOf } from "./api/wire.ts";
import { collections } from "./network/model.ts";

/** A compartment in one region. Without a region, only its policies, which belong to none. */
export function territoryOf(compartmentId: string, region: string | undefined): Territory {
  return {
    key: `oci ${compartmentId} ${region ?? "iam"}`,
    async list(context) {
      const query = { compartmentId };
      const policies = homeIdentity(context).then((api) => api.listLive("policies", query));
      const regional = region
        ? [["oke", "clusters"] as const, ...["vcns", ...collections].map((name) => ["network", name] as const)]
        : [];
      const listings = regional.map(async ([service, collection]) =>
        (await apiFor(context, service, region ?? "")).listLive(collection, query),
      );
      const found = (await Promise.all([policies, ...listings])).flat().flatMap(mainObject);
      return [...new Map(found.map((one) => [`${one.id} ${markerText({ ...one.owner, part: "" })}`, one])).values()];
    },
  };
}

/** A network is known by its VCN, even where it made only what is inside. */
function mainObject({ id, vcnId, freeformTags }: Item & { readonly vcnId?: string }): Discovered[] {
  const owner = markerInTags(freeformTags);
  if (vcnId && owner?.part === "vcn") return [];
  if (owner?.kind === "OciNetwork") return [{ id: vcnId ?? id, owner }];
  return owner && ["cluster", "policy"].includes(owner.part) ? [{ id, owner }] : [];
}

/** Adds what all OCI kinds have to a described spec, and drops what is empty. */
export function descriptionOf(item: Item, spec: Readonly<Record<string, unknown>>): Description {
  const owner = markerInTags(item.freeformTags);
  const ociName = nameOf(item);
  const name =
    owner?.name ??
    (ociName
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .slice(0, 63)
      .replace(/^-|-$/g, "") ||
      "imported");
  const common = { ociName: ociName === name ? undefined : ociName, compartment: { id: item.compartmentId } };
  return { name, owner, spec: pruned({ ...common, ...spec, tags: managedTags(item) }) };
}

function pruned<T extends object>(spec: T): T {
  const isEmpty = (value: unknown) => value === null || (typeof value === "object" && Object.keys(value).length === 0);
  return JSON.parse(JSON.stringify(spec), (key, value) => (key && isEmpty(value) ? undefined : value));
}

/** `value`, unless a manifest need not say it. */
export const unless = <T>(fallback: unknown, value: T) => (value === fallback ? undefined : value);
export const idOf = (id: string | null | undefined) => (id ? { id } : undefined);

/** The tags that came from a manifest. Others' tags survive an adoption without being listed. */
function managedTags({ freeformTags = {} }: Item): Record<string, string> {
  const owner = markerInTags(freeformTags);
  const others = owner ? mergeTags(freeformTags, {}, owner) : freeformTags;
  return Object.fromEntries(Object.entries(freeformTags).filter(([key]) => !(key in others) && !isMarkerTag(key)));
}
