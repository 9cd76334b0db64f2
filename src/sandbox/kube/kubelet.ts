import { createHash } from "node:crypto";
import { type Condition, isTrue, type KubeApi, type KubeObject, withTransitionTimes } from "./api.ts";
import type { Pass } from "./control-loop.ts";

interface PodSpec {
  serviceAccountName?: string;
  containers: { name: string; image: string; args?: string[] }[];
}

export interface Deployment extends KubeObject {
  spec: { replicas: number; template: { metadata?: Partial<KubeObject["metadata"]>; spec: PodSpec } };
  status?: { availableReplicas?: number; conditions?: Condition[] };
}

interface Pod extends KubeObject {
  spec: PodSpec;
  status?: { conditions?: Condition[] };
}

export const deploymentKind = { apiVersion: "apps/v1", kind: "Deployment" };
const podKind = { apiVersion: "v1", kind: "Pod" };
const ownerAnnotation = "sandbox.garboard.dev/deployment-uid";
const startUpMs = 300;

const ownerOf = (pod: Pod) => pod.metadata.annotations?.[ownerAnnotation];
const isReady = (pod: Pod) => isTrue(pod.status?.conditions, "Ready");

function wantedPods({ metadata, spec }: Deployment): Pod[] {
  const { template } = spec;
  const hash = createHash("sha256")
    .update(`${metadata.uid}${JSON.stringify(template)}`)
    .digest("hex")
    .slice(0, 10);
  return Array.from({ length: spec.replicas }, (_pod, at) => ({
    ...podKind,
    metadata: {
      name: `${metadata.name}-${hash}-${`${at}`.padStart(5, "0")}`,
      namespace: metadata.namespace,
      labels: { ...template.metadata?.labels, "pod-template-hash": hash },
      annotations: { ...template.metadata?.annotations, [ownerAnnotation]: `${metadata.uid}` },
    },
    spec: template.spec,
  }));
}

function podStatus(pod: Pod, ready: boolean) {
  const state = ready ? { running: {} } : { waiting: { reason: "ContainerCreating" } };
  const conditions: Condition[] = [
    { type: "PodScheduled", status: "True" },
    { type: "Ready", status: ready ? "True" : "False" },
  ];
  return {
    phase: ready ? "Running" : "Pending",
    conditions: withTransitionTimes(conditions, pod.status?.conditions),
    containerStatuses: pod.spec.containers.map(({ name, image }) => ({ name, image, ready, restartCount: 0, state })),
  };
}

function deploymentStatus(deployment: Deployment, pods: Pod[], updated: Pod[], refusal?: string) {
  const { replicas } = deployment.spec;
  const ready = pods.filter(isReady).length;
  const rolledOut = updated.filter(isReady).length === replicas && pods.length === replicas;
  const conditions: Condition[] = [
    ready >= replicas
      ? {
          type: "Available",
          status: "True",
          reason: "MinimumReplicasAvailable",
          message: "Deployment has minimum availability.",
        }
      : {
          type: "Available",
          status: "False",
          reason: "MinimumReplicasUnavailable",
          message: "Deployment does not have minimum availability.",
        },
    { type: "Progressing", status: "True", reason: rolledOut ? "NewReplicaSetAvailable" : "ReplicaSetUpdated" },
  ];
  if (refusal) conditions.push({ type: "ReplicaFailure", status: "True", reason: "FailedCreate", message: refusal });
  // The real server leaves out a count of zero.
  return {
    observedGeneration: deployment.metadata.generation,
    replicas: pods.length || null,
    updatedReplicas: updated.length || null,
    readyReplicas: ready || null,
    availableReplicas: ready || null,
    unavailableReplicas: Math.max(replicas, pods.length) - ready || null,
    conditions: withTransitionTimes(conditions, deployment.status?.conditions),
  };
}

async function missingAccount(api: KubeApi, { metadata, spec }: Deployment): Promise<string | undefined> {
  const [name, namespace] = [spec.template.spec.serviceAccountName ?? "default", metadata.namespace];
  if (name === "default") return undefined;
  if (await api.get({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace } })) return undefined;
  const cause = `error looking up service account ${namespace}/${name}: serviceaccount "${name}" not found`;
  return `pods "${metadata.name}-" is forbidden: ${cause}`;
}

/** Creates the missing pods, and removes the old ones once the new ones are ready. */
async function rollOut(api: KubeApi, deployment: Deployment, pods: Pod[]): Promise<void> {
  const wanted = wantedPods(deployment);
  const among = (others: Pod[]) => (pod: Pod) => others.some((other) => other.metadata.name === pod.metadata.name);
  const updated = pods.filter(among(wanted));
  const missing = wanted.filter((pod) => !among(pods)(pod));
  const refusal = missing.length > 0 ? await missingAccount(api, deployment) : undefined;
  if (!refusal) for (const pod of missing) await api.apply(pod, "kube-controller-manager");
  if (updated.filter(isReady).length === wanted.length) {
    for (const pod of pods.filter((one) => !updated.includes(one))) await api.delete(pod);
  }
  await api.patchStatus(deployment, deploymentStatus(deployment, pods, updated, refusal));
}

/** Stands in for the Deployment controller, the scheduler and the kubelet. No container runs. */
export function kubelet(api: KubeApi): Pass {
  let readyAt = new Map<unknown, number>();
  return async () => {
    const deployments = await api.list<Deployment>(deploymentKind);
    const pods = await api.list<Pod>(podKind);
    for (const deployment of deployments) {
      await rollOut(
        api,
        deployment,
        pods.filter((pod) => ownerOf(pod) === deployment.metadata.uid),
      );
    }
    const orphaned = (pod: Pod) => ownerOf(pod) && !deployments.some(({ metadata }) => metadata.uid === ownerOf(pod));
    for (const pod of pods.filter(orphaned)) await api.delete(pod);

    const now = Date.now();
    const starting = (await api.list<Pod>(podKind)).filter((pod) => !isReady(pod));
    readyAt = new Map(starting.map(({ metadata: { uid } }) => [uid, readyAt.get(uid) ?? now + startUpMs]));
    for (const pod of starting) await api.patchStatus(pod, podStatus(pod, now >= (readyAt.get(pod.metadata.uid) ?? 0)));
    return Math.min(...readyAt.values());
  };
}
