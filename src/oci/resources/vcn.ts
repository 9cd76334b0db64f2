import type { models } from "oci-core";
import type { Context } from "../../engine/session.ts";
import { waiting } from "../../engine/step.ts";
import { notKnown } from "../../engine/value.ts";
import { partOf } from "../api/owned.ts";
import { apiFor } from "../api/regions.ts";
import { type Item, isLeaving, nameOf, type Wire } from "../api/wire.ts";
import { contentsOf } from "../network/contents.ts";
import { type Collection, cidrsOf, collections, type Subnet, type Vcn } from "../network/model.ts";
import { checkVacant } from "../network/occupants.ts";
import { derive } from "../values.ts";
import { type NetworkType, networkType, removeNetworkObject } from "./network-object.ts";

interface Desired {
  readonly cidrs: readonly string[];
  readonly dnsLabel: string | undefined;
  /** Used at creation only, so that an adopted VCN keeps its own. */
  readonly defaultDnsLabel: string;
}

const base = networkType<Desired, Vcn>({
  name: "oci/vcn",
  collection: "vcns",
  immutable: ["cidrs", "dnsLabel"],
  wanted: ({ cidrs, dnsLabel }) => ({ cidrs: derive(cidrs, (all) => all.toSorted()), dnsLabel }),
  seen: (current) => ({ cidrs: cidrsOf(current).toSorted(), dnsLabel: current.dnsLabel }),
  body: ({ cidrs, dnsLabel, defaultDnsLabel }, current): Partial<Wire<models.CreateVcnDetails>> =>
    current ? {} : { cidrBlocks: [...cidrs], dnsLabel: dnsLabel ?? defaultDnsLabel },
});

export const vcn: NetworkType<Desired, Vcn, { id: string; hasDns: boolean }> = {
  ...base,
  outputs: ({ id, dnsLabel }) => ({ id, hasDns: dnsLabel !== undefined }),
  forecast: async ({ current }) => (current ? {} : { hasDns: true }),

  async check({ address: { region }, action, current, removing }, context) {
    if (action !== "replace" || !current || region === notKnown) return [];
    return checkVacant(region, await ownContents<Subnet>(region, current, "subnets", context), removing, context);
  },

  // On a destroy the contents have gone before it. On a replacement they are still there.
  async remove({ region }, current, context) {
    for (const collection of isLeaving(current) ? [] : collections) {
      const [item] = await ownContents(region, current, collection, context);
      if (!item) continue;
      const step = await removeNetworkObject(region, collection, item, context);
      return step.status === "done" ? waiting(`OCI to delete ${nameOf(item)}`) : { ...step, resume: undefined };
    }
    return removeNetworkObject(region, "vcns", current, context);
  },
};

async function ownContents<Entry extends Item>(
  region: string,
  { id, compartmentId }: Vcn,
  collection: Collection,
  context: Context,
) {
  const listed = await contentsOf<Entry>(await apiFor(context, "network", region), collection, compartmentId, id);
  return listed.filter((item) => partOf(item, context.marker));
}
