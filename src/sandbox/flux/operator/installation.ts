import { type Condition, isTrue, type KubeApi, type KubeObject } from "../../kube/api.ts";
import { type Pod, podKind } from "../../kube/pods.ts";
import { type Definition, servedBy } from "../../kube/resources.ts";
import { type Entry, entryOf, referenceOf, untilEstablished } from "../inventory.ts";
import { operatorName } from "./release.ts";

const isDefinition = ({ kind }: { kind: string }) => kind === "CustomResourceDefinition";

/** Applies the objects, definitions first, and deletes what only the old inventory has. */
export async function install(api: KubeApi, objects: KubeObject[], old: Entry[]): Promise<Entry[]> {
  const definitions = objects.filter(isDefinition);
  for (const object of definitions) await api.apply(object, operatorName);
  for (const object of definitions) await untilEstablished(api, object);
  for (const object of objects) if (!isDefinition(object)) await api.apply(object, operatorName);
  const entries = objects.map(entryOf);
  for (const entry of old) if (!entries.some(({ id }) => id === entry.id)) await api.delete(referenceOf(entry));
  return entries;
}

type Observed = KubeObject & { status?: { observedGeneration?: number; conditions?: Condition[] } };

function isCurrent({ kind, metadata, status }: Observed): boolean {
  if (status?.observedGeneration !== metadata.generation) return false;
  if (kind !== "Deployment") return isTrue(status?.conditions, "Ready");
  return status?.conditions?.some(({ reason }) => reason === "NewReplicaSetAvailable") ?? false;
}

/** The controllers and sync objects that are not ready yet. */
export async function laggards(api: KubeApi, entries: Entry[]): Promise<string[]> {
  const watched = entries
    .map(referenceOf)
    .filter(({ kind }) => /^(Deployment|GitRepository|Kustomization)$/.test(kind));
  const names: string[] = [];
  for (const { kind, metadata, apiVersion } of watched) {
    const object = await api.get<Observed>({ apiVersion, kind, metadata });
    if (!object || !isCurrent(object))
      names.push(`${kind}/${metadata.namespace}/${metadata.name} status: 'InProgress'`);
  }
  return names;
}

/** One step of removing Flux; true when it is gone. The controllers go first, so that workloads stay. */
export async function uninstall(api: KubeApi, entries: Entry[], namespace?: string): Promise<boolean> {
  const references = entries.map(referenceOf);
  const deployments = references.filter(({ kind }) => kind === "Deployment");
  for (const deployment of deployments) await api.delete(deployment);
  const stillRuns = (pod: Pod) =>
    pod.metadata.namespace === namespace &&
    deployments.some(({ metadata }) => pod.metadata.labels?.app === metadata.name);
  if ((await api.list<Pod>(podKind)).some(stillRuns)) return false;

  const found = await Promise.all(references.filter(isDefinition).map((one) => api.get<Definition>(one)));
  const definitions = found.filter((definition) => definition !== undefined);
  for (const kind of definitions.flatMap((definition) => servedBy(definition).slice(0, 1))) {
    const held = (await api.list(kind)).filter(({ metadata }) => metadata.finalizers?.length);
    for (const object of held) await api.patch(object, { metadata: { finalizers: null } }, operatorName);
  }
  for (const reference of references.toReversed()) await api.delete(reference);
  return definitions.length === 0;
}
