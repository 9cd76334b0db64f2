import type { Problem } from "../common/problem.ts";
import type { Wait } from "../engine/events.ts";
import type { KubeClient } from "../kube/client.ts";
import { conditionOf, kubeTypes } from "../kube/object.ts";
import { type Deployment, deploymentFault, isRolledOut, type Pod, podFault } from "../kube/workloads.ts";
import { installLabels } from "./install/render.ts";
import type { FluxObject } from "./sync-objects.ts";

export const requestAnnotation = "reconcile.fluxcd.io/requestedAt";

/** What keeps a controller from running, or undefined when all have rolled out. */
export async function controllersWait(kube: KubeClient, namespace: string): Promise<Wait | undefined> {
  const selection = { namespace, labels: installLabels(namespace) };
  const late = (await kube.list<Deployment>(kubeTypes.deployment, selection)).filter((item) => !isRolledOut(item));
  if (late.length === 0) return undefined;
  const pods = await kube.list<Pod>(kubeTypes.pod, selection);
  return {
    reason: `${late.map(({ metadata }) => metadata.name).join(", ")} to start`,
    cause: [...pods.map(podFault), ...late.map(deploymentFault)].find(Boolean),
    fix: `See \`kubectl -n ${namespace} describe pods\`. The nodes need room, and must reach flux.registry.`,
  };
}

/** Whether the controller has yet to answer the latest request to reconcile. */
export function isRequested({ metadata, status }: FluxObject): boolean {
  const request = metadata.annotations?.[requestAnnotation];
  return request !== undefined && request !== status?.lastHandledReconcileAt;
}

/** A routine reconcile makes Ready unknown for a moment. That is no fault, so only False counts. */
export function isSettled(object: FluxObject): boolean {
  const current = object.status?.observedGeneration === object.metadata.generation;
  return current && !object.spec.suspend && !isRequested(object) && conditionOf(object, "Ready")?.status !== "False";
}

/** The controller's own words. They are read from the condition, as `status.observedGeneration` stays behind on a failure. */
export function latestWord(object: FluxObject): string {
  const ready = conditionOf(object, "Ready");
  return `${object.kind} ${object.metadata.name}: ${ready ? (ready.message ?? ready.reason) : "no status yet"}`;
}

/** A state that no wait can end. */
export function deadEnd(object: FluxObject): Problem | undefined {
  const { name, namespace, generation } = object.metadata;
  const title = `The ${object.kind} ${namespace}/${name}`;
  if (object.spec.suspend) {
    const noun = object.kind === "GitRepository" ? "source git" : "kustomization";
    const fix = `When it may run again: flux resume ${noun} ${name} -n ${namespace}`;
    return { code: "flux-suspended", message: `${title} is suspended, so Flux applies nothing.`, fix };
  }
  const stalled = conditionOf(object, "Stalled");
  if (stalled?.status !== "True" || (stalled.observedGeneration ?? generation) !== generation) return undefined;
  if (isRequested(object)) return undefined;
  return {
    code: "flux-stalled",
    message: `${title} is stalled: Flux will not try again until it changes.`,
    cause: `${stalled.reason}: ${stalled.message}`,
    fix: "Mend what the cause names, in the manifest or in Git, then run the command again.",
  };
}
