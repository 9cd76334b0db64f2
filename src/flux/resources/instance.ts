import { failed } from "../../engine/check.ts";
import { diffFields } from "../../engine/diff.ts";
import { sameOwner } from "../../engine/marker.ts";
import { absent, type ResourceType } from "../../engine/resource-type.ts";
import { done, waiting } from "../../engine/step.ts";
import { ifKnown, notKnown, whenKnown } from "../../engine/value.ts";
import type { Repository } from "../../git/repository.ts";
import { openKube } from "../../kube/client.ts";
import { firstDrift } from "../../kube/drift.ts";
import { markerOn, withMarker } from "../../kube/ownership.ts";
import { fluxProduct } from "../install/installation.ts";
import { type FluxInstance, instanceIn } from "../install/operator.ts";
import { asApplied, wasAppliedOtherwise } from "../install/outdated.ts";
import type { InCluster } from "./components.ts";
import { checkStaysInPlace } from "./place-guard.ts";

interface Desired {
  readonly repository: Repository;
  readonly object: FluxInstance;
}

const view = ({ spec }: FluxInstance) => ({
  "flux.version": spec.distribution?.version,
  "flux.registry": spec.distribution?.registry,
  "git.url": spec.sync?.url,
  "git.branch": spec.sync?.ref,
  "git.path": spec.sync?.path,
});

/** Deleting it makes Flux Operator uninstall Flux, and keep the workloads. */
export const instance: ResourceType<InCluster, Desired, FluxInstance, object> = {
  name: "flux/instance",

  async observe({ cluster, namespace }, context) {
    const kube = await openKube(cluster, context);
    const state = await kube.get<FluxInstance>(instanceIn(namespace));
    if (!state) return absent;
    const owner = markerOn(state);
    return { status: sameOwner(owner, context.marker) ? "ours" : "foreign", id: kube.idOf(state), state, owner };
  },

  diff({ desired, current }) {
    const wanted = ifKnown(desired.object);
    if (!wanted) return [{ field: "spec", to: notKnown }];
    const fields = diffFields(view(wanted), current && view(current));
    if (!current || fields.length > 0) return fields;
    const drift = firstDrift(wanted, current) ?? (wasAppliedOtherwise(wanted, current) ? "spec" : undefined);
    return drift ? [{ field: drift, from: "another value", to: "as rendered" }] : [];
  },

  outputs: () => ({}),

  async check({ address, desired, current, fields, goal }, context) {
    const [where, repository] = [whenKnown(address), ifKnown(desired.repository)];
    if (!where || !repository || goal === "destroy") return [];
    if (current) return checkStaysInPlace(fields, repository);
    const flux = await (await openKube(where.cluster, context)).get(fluxProduct.anchor);
    if (!flux || flux.metadata.labels?.["app.kubernetes.io/managed-by"] === "flux-operator") return [];
    return [
      failed("the cluster has no other Flux", {
        code: "flux-mode",
        message: "The cluster has a Flux that Flux Operator did not install.",
        fix: "Keep the mode that it was installed in. To change it, destroy or uninstall that Flux first; workloads stay.",
        field: "spec.mode",
      }),
    ];
  },

  async converge({ address, desired }, context) {
    await (await openKube(address.cluster, context)).apply(withMarker(asApplied(desired.object), context.marker));
    return done;
  },

  async remove({ cluster }, current, context) {
    if (!current.metadata.deletionTimestamp) await (await openKube(cluster, context)).delete(current);
    return waiting("Flux Operator to uninstall Flux");
  },
};
