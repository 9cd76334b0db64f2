import type { Discovered, Territory } from "../../engine/kind.ts";
import { markerInTags, markerText } from "../../engine/marker.ts";
import { apiFor, homeIdentity } from "../api/regions.ts";
import type { Item } from "../api/wire.ts";
import { collections } from "../network/model.ts";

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
