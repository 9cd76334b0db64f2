import { parseDuration } from "../common/duration.ts";
import type { KubeClient } from "../kube/client.ts";
import { type Condition, type KubeObject, named } from "../kube/object.ts";

export interface SyncOptions {
  readonly namespace: string;
  readonly url: string;
  readonly branch: string;
  /** As `cleanPath` gives it. */
  readonly path: string;
  readonly interval: string;
  readonly secretName: string;
}

export interface FluxObject extends KubeObject {
  readonly spec: {
    readonly suspend?: boolean;
    readonly interval?: string;
    readonly url?: string;
    readonly ref?: { readonly branch?: string };
    readonly secretRef?: { readonly name: string };
    readonly path?: string;
    readonly prune?: boolean;
    readonly sourceRef?: { readonly kind: string; readonly name: string };
  };
  readonly status?: {
    readonly observedGeneration?: number;
    readonly conditions?: readonly Condition[];
    readonly lastHandledReconcileAt?: string;
    readonly artifact?: { readonly revision?: string };
    readonly lastAppliedRevision?: string;
  };
}

/** The two objects by which a cluster follows a folder in Git. */
export interface SyncObjects {
  readonly source: FluxObject;
  readonly kustomization: FluxObject;
}

const gitRepository = { apiVersion: "source.toolkit.fluxcd.io/v1", kind: "GitRepository" };
const kustomization = { apiVersion: "kustomize.toolkit.fluxcd.io/v1", kind: "Kustomization" };

export function renderSync({ namespace, url, branch, path, interval, secretName }: SyncOptions): SyncObjects {
  const sourceRef = { kind: gitRepository.kind, name: namespace };
  return {
    source: {
      ...named(gitRepository, namespace, namespace),
      spec: { interval: goDuration(interval), ref: { branch }, secretRef: { name: secretName }, url },
    },
    kustomization: {
      ...named(kustomization, namespace, namespace),
      spec: { interval: "10m0s", path: `./${path}`, prune: true, sourceRef },
    },
  };
}

export async function readSync(kube: KubeClient, namespace: string): Promise<Partial<SyncObjects>> {
  const read = (type: typeof gitRepository) => kube.get<FluxObject>(named(type, namespace, namespace));
  const found = await Promise.all([read(gitRepository), read(kustomization)]);
  return { source: found[0], kustomization: found[1] };
}

/** The sync settings in the manifest's words, for plans. */
export function syncFields({ source, kustomization }: Partial<SyncObjects>): Record<string, string | undefined> {
  return {
    "git.url": source?.spec?.url,
    "git.branch": source?.spec?.ref?.branch,
    "git.path": kustomization?.spec?.path,
    "git.interval": source?.spec?.interval,
    "flux.secretName": source?.spec?.secretRef?.name,
  };
}

/** As Go prints a duration of a second or more, so a controller that writes the object back changes nothing. */
function goDuration(text: string): string {
  const ms = Math.round(parseDuration(text) ?? 0);
  const [hours, minutes] = [Math.floor(ms / 3_600_000), Math.floor(ms / 60_000) % 60];
  return `${hours ? `${hours}h` : ""}${hours || minutes ? `${minutes}m` : ""}${(ms % 60_000) / 1000}s`;
}
