import type { KubeApi } from "../kube/api.ts";
import type { Pass } from "../kube/control-loop.ts";
import { kustomizeController } from "./kustomize-controller.ts";
import type { Network } from "./network.ts";
import { reconciler } from "./reconciler.ts";
import { type Artifacts, sourceController } from "./source-controller.ts";

/** The stand-ins for one cluster. Each sleeps until its Deployment is available. */
export function fluxControllers(api: KubeApi, network: Network, scratch: string): Pass[] {
  const artifacts: Artifacts = new Map();
  return [
    reconciler(api, sourceController(api, network, scratch, artifacts)),
    reconciler(api, kustomizeController(api, artifacts)),
  ];
}
