import type { KubeClient } from "../../kube/client.ts";
import { type Condition, type KubeObject, kubeTypes, named } from "../../kube/object.ts";
import { installLabels } from "./render.ts";

export interface Crd extends KubeObject {
  readonly spec: {
    readonly group: string;
    readonly names: { readonly kind: string; readonly plural: string };
    readonly versions: readonly { readonly name: string; readonly storage: boolean }[];
  };
  readonly status?: { readonly conditions?: readonly Condition[] | null };
}

/** Every Flux has this CRD, whoever installed it and in whichever namespace. */
export const anchorCrd = named(kubeTypes.crd, "gitrepositories.source.toolkit.fluxcd.io");

/** What a cluster holds of Flux. */
export interface Installation {
  readonly namespace: KubeObject | undefined;
  readonly anchor: KubeObject | undefined;
  /** All but the namespace. */
  readonly objects: readonly KubeObject[];
}

export const isCrd = (object: KubeObject): object is Crd => object.kind === kubeTypes.crd.kind;
export const isDeployment = (object: KubeObject) => object.kind === kubeTypes.deployment.kind;

/** Found by label, so that an uninstall needs no release. */
export async function readInstallation(kube: KubeClient, name: string): Promise<Installation> {
  const { crd, clusterRole, clusterRoleBinding, deployment, service, serviceAccount, networkPolicy } = kubeTypes;
  const labels = installLabels(name);
  const namespaced = [deployment, service, serviceAccount, networkPolicy, kubeTypes.resourceQuota];
  const [namespace, anchor, ...lists] = await Promise.all([
    kube.get(named(kubeTypes.namespace, name)),
    kube.get(anchorCrd),
    ...[crd, clusterRole, clusterRoleBinding].map((type) => kube.list(type, { labels })),
    ...namespaced.map((type) => kube.list(type, { namespace: name, labels })),
  ]);
  return { namespace, anchor, objects: lists.flat() };
}
