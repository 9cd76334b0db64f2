import { ProblemError } from "../../common/problem.ts";
import { type KubeObject, kubeTypes } from "../../kube/object.ts";
import { parseDocuments } from "../yaml.ts";
import { componentsOf, type InstallOptions } from "./options.ts";
import { configurePod, type PodSpec } from "./pod.ts";

/** The files of a release's manifests.tar.gz, by name. */
export type ReleaseFiles = ReadonlyMap<string, string>;

interface Draft extends KubeObject {
  metadata: { name: string; namespace?: string; labels?: Record<string, string> };
  roleRef?: { name: string };
  subjects?: { kind: string; namespace?: string }[];
  spec?: { template?: { metadata?: { labels?: Record<string, string> }; spec: PodSpec } };
}

export const versionLabel = "app.kubernetes.io/version";
const clusterScoped = new Set(["Namespace", "CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding"]);

/** The labels on every object and pod of one installation. */
export function installLabels(namespace: string): Record<string, string> {
  return { "app.kubernetes.io/instance": namespace, "app.kubernetes.io/part-of": "flux" };
}

/** The objects of `flux install --export`, in its order. */
export function renderComponents(files: ReleaseFiles, options: InstallOptions): KubeObject[] {
  const read = (name: string) => objectsIn(files, `${name}.yaml`, options.version);
  const security = {
    "pod-security.kubernetes.io/warn": "restricted",
    "pod-security.kubernetes.io/warn-version": "latest",
  };
  const objects: Draft[] = [
    { ...kubeTypes.namespace, metadata: { name: options.namespace, labels: security } },
    ...(options.networkPolicy ? read("policies") : []),
    ...withSuffix(read("rbac"), options.namespace),
    ...componentsOf(options).flatMap(read),
  ];
  for (const object of objects) configure(object, options);
  return objects;
}

function objectsIn(files: ReleaseFiles, name: string, version: string): Draft[] {
  const objects = parseDocuments(files.get(name) ?? "") as Draft[] | undefined;
  if (objects?.length && objects.every((object) => object.kind && object.metadata?.name)) return objects;
  throw new ProblemError({
    code: "flux-release-invalid",
    message: `The manifests of Flux ${version} hold no usable ${name}.`,
    fix: "Choose a release that has this component, and check that a mirror serves the original archive.",
  });
}

function withSuffix(objects: Draft[], namespace: string): Draft[] {
  const roles = new Set(objects.filter(({ kind }) => kind === "ClusterRole").map(({ metadata }) => metadata.name));
  for (const { metadata, roleRef } of objects) {
    metadata.name += `-${namespace}`;
    if (roleRef && roles.has(roleRef.name)) roleRef.name += `-${namespace}`;
  }
  return objects;
}

function configure({ kind, metadata, subjects = [], spec }: Draft, options: InstallOptions): void {
  const labels = { ...installLabels(options.namespace), [versionLabel]: options.version };
  metadata.labels = { ...metadata.labels, ...labels };
  if (!clusterScoped.has(kind)) metadata.namespace = options.namespace;
  for (const subject of subjects) if (subject.kind === "ServiceAccount") subject.namespace = options.namespace;
  if (kind !== "Deployment" || !spec?.template) return;
  const { template } = spec;
  template.metadata = { ...template.metadata, labels: { ...template.metadata?.labels, ...labels } };
  configurePod(template.spec, metadata.name, options);
}
