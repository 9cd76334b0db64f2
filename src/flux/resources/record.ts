import { z } from "zod";
import { absent, type ResourceType } from "../../engine/resource-type.ts";
import type { Context } from "../../engine/session.ts";
import { done } from "../../engine/step.ts";
import { ifKnown } from "../../engine/value.ts";
import { openKube } from "../../kube/client.ts";
import type { Cluster } from "../../kube/cluster.ts";
import type { KubeObject } from "../../kube/object.ts";
import { digestOf, parseDocuments } from "../yaml.ts";

const annotation = "garboard.dev/manifest";
const schema = z.object({ spec: z.record(z.string(), z.unknown()), keep: z.boolean().optional() });

export type Recorded = z.infer<typeof schema>;

export function recordOn(anchor: KubeObject | undefined): Recorded | undefined {
  return schema.safeParse(parseDocuments(anchor?.metadata.annotations?.[annotation] ?? "")?.[0]).data;
}

const recordFor = (spec: Recorded["spec"], { marker }: Context): Recorded =>
  marker.keep ? { spec, keep: true } : { spec };

/** Much of a spec, such as the kind of Git host, shows nowhere in a cluster. Only import and prune read this. */
export const record: ResourceType<
  { cluster: Cluster; anchor: KubeObject },
  Pick<Recorded, "spec">,
  Recorded,
  object
> = {
  name: "flux/record",

  async observe({ cluster, anchor }, context) {
    const kube = await openKube(cluster, context);
    const state = recordOn(await kube.get(anchor));
    return state ? { status: "ours", id: `${kube.idOf(anchor)}#record`, state } : absent;
  },

  diff({ desired, current }, context) {
    const [from, to] = [current, recordFor(ifKnown(desired.spec) ?? {}, context)].map(
      (one) => `content ${digestOf(one)}`,
    );
    return current && from !== to ? [{ field: annotation, from, to, marks: true }] : [];
  },

  outputs: () => ({}),

  async converge({ address, desired }, context) {
    const kube = await openKube(address.cluster, context);
    await kube.annotate(address.anchor, { [annotation]: JSON.stringify(recordFor(desired.spec, context)) });
    return done;
  },
};
