import { failed } from "../../engine/check.ts";
import { diffFields } from "../../engine/diff.ts";
import { absent, type ResourceType } from "../../engine/resource-type.ts";
import { done } from "../../engine/step.ts";
import { ifKnown } from "../../engine/value.ts";
import { cleanPath } from "../../git/names.ts";
import { parseRepository, repositoryId } from "../../git/url.ts";
import { openKube } from "../../kube/client.ts";
import { readSync, type SyncObjects, syncFields } from "../sync-objects.ts";
import type { InCluster } from "./components.ts";

interface Desired {
  readonly objects: SyncObjects;
  readonly customised: boolean;
}

/**
 * The GitRepository and Kustomization. They belong to whoever owns the components, and go with them:
 * deleting a Kustomization while Flux runs would delete the cluster's workloads.
 */
export const sync: ResourceType<InCluster, Desired, Partial<SyncObjects>, object> = {
  name: "flux/sync",

  async observe({ cluster, namespace }, context) {
    const kube = await openKube(cluster, context);
    const state = await readSync(kube, namespace);
    const found = state.source ?? state.kustomization;
    return found ? { status: "ours", id: kube.idOf(found), state } : absent;
  },

  diff({ desired, current }) {
    const wanted = syncFields(ifKnown(desired.objects) ?? {});
    // A patch may set the interval. The other fields say where the patches themselves come from.
    if (current && desired.customised !== false) wanted["git.interval"] = undefined;
    return diffFields(wanted, current && syncFields(current));
  },

  outputs: () => ({}),

  async check({ fields, goal }) {
    if (goal === "destroy") return [];
    const moves = fields.filter(({ field, from, to }) => from && placeIn(field, from) !== placeIn(field, to));
    return moves.map(({ field, from, to }) =>
      failed("Flux keeps its repository and path", {
        code: "immutable-change",
        message: `${field} would change from ${from} to ${to}, and Flux would delete every workload that the new place lacks.`,
        fix: "Restore the old value. To move, destroy this FluxBootstrap with the old value, which keeps workloads, then apply the new one.",
        field: `spec.${field}`,
      }),
    );
  },

  async converge({ address, desired, current, fields }, context) {
    const kube = await openKube(address.cluster, context);
    const differs = (isPath: boolean) => fields.some(({ field }) => (field === "git.path") === isPath);
    if (!current?.source || differs(false)) await kube.apply(desired.objects.source);
    if (!current?.kustomization || differs(true)) await kube.apply(desired.objects.kustomization);
    return done;
  },
};

/** The place that a field names, however it is spelled. Undefined for a field that is free to change. */
function placeIn(field: string, value: unknown): string | undefined {
  if (field === "git.path") return cleanPath(String(value));
  if (field !== "git.url") return undefined;
  const repository = parseRepository(String(value));
  return "fix" in repository ? String(value) : repositoryId(repository);
}
