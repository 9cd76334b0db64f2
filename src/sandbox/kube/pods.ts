import { type Condition, isTrue, type KubeObject, withTransitionTimes } from "./api.ts";

export interface Container {
  name: string;
  image: string;
  args?: string[];
  env?: { name: string; value?: string }[];
  volumeMounts?: { name: string; mountPath: string; readOnly?: boolean }[];
}

interface TokenSource {
  serviceAccountToken?: { path: string; audience?: string; expirationSeconds?: number };
}

export interface PodSpec {
  serviceAccountName?: string;
  containers: Container[];
  volumes?: { name: string; projected?: { sources?: TokenSource[] } }[];
}

export interface Pod extends KubeObject {
  spec: PodSpec;
  status?: { conditions?: Condition[] };
}

export const podKind = { apiVersion: "v1", kind: "Pod" };
export const isReady = (pod: Pod) => isTrue(pod.status?.conditions, "Ready");

/** How far a pod has come. A pull that fails goes from `failed` to `backingOff`, and stays there. */
export type Stage = "creating" | "running" | "failed" | "backingOff";

export const comesFromGhcr = ({ image }: Container) => image.startsWith("ghcr.io/");

function containerState(container: Container, stage: Stage) {
  const { image } = container;
  if (stage === "creating") return { waiting: { reason: "ContainerCreating" } };
  if (stage === "running" || !comesFromGhcr(container)) return { running: {} };
  const manifest = `https://${image.replace("/", "/v2/").replace(/[:@]/, "/manifests/")}`;
  const cause = `failed to do request: Head "${manifest}": dial tcp 192.0.2.1:443: i/o timeout`;
  const message = `failed to pull and unpack image "${image}": failed to resolve reference "${image}": ${cause}`;
  if (stage === "failed") return { waiting: { reason: "ErrImagePull", message } };
  return {
    waiting: { reason: "ImagePullBackOff", message: `Back-off pulling image "${image}": ErrImagePull: ${message}` },
  };
}

export function podStatus(pod: Pod, stage: Stage) {
  const running = stage === "running";
  const conditions: Condition[] = [
    { type: "PodScheduled", status: "True" },
    { type: "Ready", status: running ? "True" : "False" },
  ];
  return {
    phase: running ? "Running" : "Pending",
    conditions: withTransitionTimes(conditions, pod.status?.conditions),
    containerStatuses: pod.spec.containers.map((container) => {
      const state = containerState(container, stage);
      return { name: container.name, image: container.image, ready: "running" in state, restartCount: 0, state };
    }),
  };
}
