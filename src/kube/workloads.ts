import { type Condition, conditionOf, type KubeObject } from "./object.ts";

export interface Deployment extends KubeObject {
  readonly spec?: { readonly replicas?: number };
  readonly status?: {
    readonly observedGeneration?: number;
    readonly replicas?: number;
    readonly updatedReplicas?: number;
    readonly availableReplicas?: number;
    readonly conditions?: readonly Condition[];
  };
}

export interface Pod extends KubeObject {
  readonly status?: {
    readonly phase?: string;
    readonly conditions?: readonly Condition[];
    readonly containerStatuses?: readonly {
      readonly state?: { readonly waiting?: { readonly reason?: string; readonly message?: string } };
    }[];
  };
}

const starting = new Set(["ContainerCreating", "PodInitializing"]);

/** As `kubectl rollout status` judges it. */
export function isRolledOut({ metadata, spec, status = {} }: Deployment): boolean {
  const { observedGeneration = 0, replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = status;
  const updated = updatedReplicas >= Math.max(spec?.replicas ?? 1, replicas);
  return observedGeneration >= (metadata.generation ?? 0) && updated && availableReplicas >= updatedReplicas;
}

/** Why a Deployment has no pod at all, such as a quota or an admission policy. */
export function deploymentFault(deployment: Deployment): string | undefined {
  const failure = conditionOf(deployment, "ReplicaFailure");
  return failure?.status === "True" ? describe(deployment, failure) : undefined;
}

/** Why a pod does not run, in the words of the scheduler or the kubelet. */
export function podFault(pod: Pod): string | undefined {
  const scheduled = conditionOf(pod, "PodScheduled");
  if (scheduled?.status === "False") return describe(pod, scheduled);
  const waits = pod.status?.containerStatuses?.map((container) => container.state?.waiting);
  const stuck = waits?.find((wait) => wait?.reason && !starting.has(wait.reason));
  return stuck && describe(pod, stuck);
}

function describe({ kind, metadata }: KubeObject, { reason, message }: Pick<Condition, "reason" | "message">): string {
  return [`${kind} ${metadata.name}`, reason, message].filter(Boolean).join(": ");
}
