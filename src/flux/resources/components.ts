import { ProblemError } from "../../common/problem.ts";
import type { FieldChange } from "../../engine/diff.ts";
import { type Marker, sameOwner } from "../../engine/marker.ts";
import { absent, type ResourceType } from "../../engine/resource-type.ts";
import { done, waiting } from "../../engine/step.ts";
import { whenKnown } from "../../engine/value.ts";
import { openKube } from "../../kube/client.ts";
import type { Cluster } from "../../kube/cluster.ts";
import { firstDrift } from "../../kube/drift.ts";
import { conditionOf, type KubeObject, kubeTypes, titleOfObject } from "../../kube/object.ts";
import { markerOn, withMarker } from "../../kube/ownership.ts";
import { summarise } from "../folder.ts";
import { anchorCrd, type Installation, isCrd, isDeployment, readInstallation } from "../install/installation.ts";
import { uninstall } from "../install/uninstall.ts";

/** Flux's namespace in a cluster. */
export interface InCluster {
  readonly cluster: Cluster;
  readonly namespace: string;
}

interface Desired {
  readonly objects: readonly KubeObject[];
  /** A kustomization in Git changes these objects, so what differs in the cluster may be meant. */
  readonly customised: boolean;
}

const isNamespace = (object: KubeObject) => object.kind === kubeTypes.namespace.kind;
// Each stage needs the one before. The namespace or the first CRD is what marks the installation as ours.
const stages = [
  isNamespace,
  isCrd,
  (object: KubeObject) => !isNamespace(object) && !isCrd(object) && !isDeployment(object),
  isDeployment,
];

export const components: ResourceType<InCluster, Desired, Installation, { namespace: string }> = {
  name: "flux/components",

  async observe({ cluster, namespace }, context) {
    const kube = await openKube(cluster, context);
    const state = await readInstallation(kube, namespace);
    const evidence = [state.anchor ?? [], state.objects].flat();
    const own = ownNamespace(state, context.marker);
    if (evidence.length === 0 && !own) return absent;
    const owner = evidence.length === 0 ? context.marker : evidence.map(markerOn).find(Boolean);
    const found = { id: kube.idOf(anchorCrd), state, owner };
    if (!sameOwner(owner, context.marker)) return { ...found, status: "foreign" };
    assertSameNamespace(state, namespace);
    const unready = state.objects.filter(isCrd).filter((crd) => conditionOf(crd, "Established")?.status !== "True");
    const pending = unready.length > 0 ? `not established: ${unready.map(titleOfObject).join(", ")}` : undefined;
    return { ...found, status: "ours", pending };
  },

  diff({ desired, current }): FieldChange[] {
    const wanted = whenKnown(desired);
    if (!wanted) return [];
    const { version, components: controllers } = summarise(wanted.objects);
    const upgrade = { field: "flux.version", from: summarise(current?.objects).version, to: version };
    if (!current) return [upgrade, { field: "flux.components", to: controllers }];
    const changes = outdated(wanted, current).map(({ change }) => change);
    return changes.length > 0 && upgrade.from && upgrade.from !== version ? [upgrade] : changes;
  },

  outputs: (_, { namespace }) => ({ namespace }),

  async converge({ address, desired, current }, context) {
    const kube = await openKube(address.cluster, context);
    const live = current ?? (await readInstallation(kube, address.namespace));
    const leaving = [live.namespace ?? [], live.objects].flat().filter((object) => object.metadata.deletionTimestamp);
    if (leaving.length > 0) {
      return waiting("an earlier deletion to end", {
        cause: `Still being deleted: ${leaving.map(titleOfObject).join(", ")}`,
        fix: "Look for finalizers that hold these, or finish the uninstall with `garboard destroy`.",
      });
    }
    // A namespace that was there before gets no marker, so an uninstall leaves it.
    const borrowed = live.namespace && !ownNamespace(live, context.marker);
    const marked = (object: KubeObject) =>
      isNamespace(object) && borrowed ? object : withMarker(object, context.marker);
    const objects = outdated(desired, live).map(({ object }) => marked(object));
    if (objects.length === 0) return waiting("Flux's CRDs to be established");
    for (const stage of stages) await Promise.all(objects.filter(stage).map((object) => kube.apply(object)));
    return done;
  },

  async remove({ cluster, namespace }, current, context) {
    return uninstall(
      await openKube(cluster, context),
      namespace,
      current.objects,
      ownNamespace(current, context.marker),
    );
  },
};

function ownNamespace({ namespace }: Installation, marker: Marker): KubeObject | undefined {
  return sameOwner(markerOn(namespace), marker) && !namespace?.metadata.deletionTimestamp ? namespace : undefined;
}

function assertSameNamespace({ anchor }: Installation, namespace: string): void {
  const installed = anchor?.metadata.labels?.["app.kubernetes.io/instance"];
  if (!installed || installed === namespace) return;
  throw new ProblemError({
    code: "immutable-change",
    message: `Flux runs in the namespace ${installed}, and cannot be moved to ${namespace}.`,
    fix: `Set flux.namespace back to ${installed}. To move Flux, destroy it under that name first; workloads stay.`,
    field: "spec.flux.namespace",
  });
}

function outdated({ objects, customised }: Desired, live: Installation): { object: KubeObject; change: FieldChange }[] {
  const present = new Map([live.namespace ?? [], live.objects].flat().map((object) => [titleOfObject(object), object]));
  // Once Flux applies the patches itself, one of them may delete an object. Flux cannot bring back its own controllers.
  const selfManaged = customised && live.anchor?.metadata.labels?.["kustomize.toolkit.fluxcd.io/name"];
  return objects.flatMap((object) => {
    const field = titleOfObject(object);
    const found = present.get(field);
    if (!found) return selfManaged && !isDeployment(object) ? [] : [{ object, change: { field, to: "present" } }];
    const drift = customised ? undefined : firstDrift({ ...object, status: null }, found);
    return drift ? [{ object, change: { field, from: `another ${drift}`, to: "as in Git" } }] : [];
  });
}
