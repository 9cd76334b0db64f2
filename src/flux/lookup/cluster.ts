import { z } from "zod";
import { ProblemError } from "../../common/problem.ts";
import { find } from "../../engine/decide.ts";
import { buildGraph } from "../../engine/graph.ts";
import type { Kind } from "../../engine/kind.ts";
import { type OutputRecord, resolveInputs } from "../../engine/outputs.ts";
import type { Resource } from "../../engine/resource.ts";
import type { Context } from "../../engine/session.ts";
import { ifKnown, type Knowledge, Value } from "../../engine/value.ts";
import { type KubeClient, openKube } from "../../kube/client.ts";
import type { Cluster, ClusterSource } from "../../kube/cluster.ts";

export interface Reached {
  readonly id: string;
  /** What a spec has under `cluster`. */
  readonly selector: Readonly<Record<string, unknown>>;
  readonly kube: KubeClient;
}

export function takesId(source: ClusterSource, id: string): boolean {
  return source.schema.safeParse({ id }).success;
}

/** Opens a cluster that no manifest names, through the lookups that its source would add to one. */
export async function reachCluster(sources: readonly ClusterSource[], id: string, context: Context): Promise<Reached> {
  for (const source of sources) {
    const selector = takesId(source, id) ? { id } : await source.selectorFor?.(id, context);
    const found = selector ? await lookUp(source, selector, context) : undefined;
    if (found)
      return { id: found.id, selector: { [source.key]: selector }, kube: await openKube(found.cluster, context) };
  }
  throw new ProblemError({
    code: "reference-not-found",
    message: `There is no running cluster ${id} that can be reached.`,
    fix: "Give the cloud's id of a cluster, or the server URL of a context in your kubeconfig, with #NAMESPACE where Flux is not in flux-system.",
  });
}

async function lookUp(source: ClusterSource, selector: unknown, context: Context) {
  let wanted: Value<{ id: string; cluster: Cluster }> | undefined;
  const kind: Kind = {
    name: "FluxBootstrap",
    description: "",
    spec: z.unknown(),
    outputs: z.object({}),
    expand(_, scope) {
      const { id, cluster } = source.select(selector, scope, "id");
      wanted = Value.all({ id, cluster });
      return {};
    },
  };
  const { namespace, annotations } = context.manifest;
  const manifest = { namespace, annotations, kind, name: "", stack: "", spec: {}, references: [], locate: () => ({}) };
  const outputs = new Map<Resource, OutputRecord>();
  const knowledge: Knowledge = (resource) => outputs.get(resource);
  for (const resource of buildGraph([manifest]).resources) {
    const { address } = resolveInputs(resource, knowledge);
    const found = await find(resource, address, context);
    if (found) outputs.set(resource, { ...resource.type.outputs(found.state, address) });
  }
  return wanted && ifKnown(wanted.read(knowledge));
}
