import { createHash } from "node:crypto";
import { type Condition, type KubeApi, type KubeObject, timestamp } from "../kube/api.ts";
import { keyOf } from "../kube/store.ts";
import { type Artifact, checkOut, type GitReference } from "./checkout.ts";
import { httpsRemote } from "./https-remote.ts";
import type { Network } from "./network.ts";
import { type Controller, durationMs, type FluxObject, type Outcome } from "./reconciler.ts";
import { type Credentials, Failure, Missing, messageOf, misconfigured } from "./remote.ts";
import { sshRemote } from "./ssh-remote.ts";

export interface GitRepository extends FluxObject {
  spec: FluxObject["spec"] & { url: string; ref?: GitReference; secretRef?: { name: string }; provider?: string };
  status?: { conditions?: Condition[]; artifact?: { revision: string } };
}

export const gitRepositoryKind = { apiVersion: "source.toolkit.fluxcd.io/v1", kind: "GitRepository" };

/** source-controller's storage, by the GitRepository's uid. */
export type Artifacts = Map<unknown, Artifact>;

async function credentialsOf(api: KubeApi, { spec, metadata }: GitRepository): Promise<Credentials> {
  const { provider = "generic", secretRef } = spec;
  if (provider !== "generic") throw misconfigured(`the sandbox does not simulate provider '${provider}'`);
  if (!secretRef) return {};
  const reference = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: secretRef.name, namespace: metadata.namespace },
  };
  const secret = await api.get<KubeObject & { data?: Record<string, string> }>(reference);
  if (!secret) {
    const message = `failed to get secret '${keyOf(reference.metadata)}': secrets "${secretRef.name}" not found`;
    throw new Failure("AuthenticationFailed", message);
  }
  const entries = Object.entries(secret.data ?? {});
  return Object.fromEntries(entries.map(([name, value]) => [name, Buffer.from(value, "base64").toString()]));
}

function asFailure(error: unknown, url: string, fetchedBefore: boolean): Failure {
  if (error instanceof Failure) return error;
  const cause =
    error instanceof Missing
      ? `unable to clone: ${error.message}: git repository: '${url}'`
      : `unable to ${fetchedBefore ? "list remote for" : "clone"} '${url}': ${messageOf(error)}`;
  return new Failure("GitOperationFailed", `failed to checkout and determine revision: ${cause}`);
}

function describe({ metadata }: GitRepository, { revision, files }: Artifact) {
  const path = `gitrepository/${keyOf(metadata)}/${revision.split(":").at(-1)}.tar.gz`;
  const content = JSON.stringify([...files]);
  return {
    revision,
    path,
    url: `http://source-controller.${metadata.namespace}.svc.cluster.local./${path}`,
    digest: `sha256:${createHash("sha256").update(content).digest("hex")}`,
    lastUpdateTime: timestamp(),
  };
}

function stall({ url, provider, secretRef }: GitRepository["spec"]): Outcome | undefined {
  const stalled = { state: "stalled", alsoTrue: "FetchFailed", againInMs: Number.POSITIVE_INFINITY } as const;
  if (!URL.canParse(url)) return { ...stalled, reason: "URLInvalid", message: `failed to parse url '${url}'` };
  if (provider !== "github" || secretRef) return undefined;
  const message = "secretRef with github app data must be specified when provider is set to github";
  return { ...stalled, reason: "InvalidProviderConfiguration", message };
}

export function sourceController(api: KubeApi, network: Network, scratch: string, artifacts: Artifacts) {
  async function fetchArtifact(object: GitRepository): Promise<Outcome> {
    const { spec, metadata } = object;
    const url = new URL(spec.url);
    const open = url.protocol === "ssh:" ? sshRemote : httpsRemote;
    const remote = await open(network, url, await credentialsOf(api, object));
    const artifact = await checkOut(remote, spec.ref ?? {}, scratch, artifacts.get(metadata.uid)).finally(remote.close);
    artifacts.set(metadata.uid, artifact);
    return {
      state: "ready",
      reason: "Succeeded",
      message: `stored artifact for revision '${artifact.revision}'`,
      alsoTrue: "ArtifactInStorage",
      status: object.status?.artifact?.revision === artifact.revision ? {} : { artifact: describe(object, artifact) },
      againInMs: durationMs(spec.interval),
    };
  }

  return {
    name: "source-controller",
    kind: gitRepositoryKind,
    async reconcile(object, earlierFailures) {
      try {
        return stall(object.spec) ?? (await fetchArtifact(object));
      } catch (error) {
        const { reason, message } = asFailure(error, object.spec.url, artifacts.has(object.metadata.uid));
        const againInMs = Math.min(750 * 2 ** earlierFailures, durationMs("15m"));
        return { state: "retrying", reason, message, alsoTrue: "FetchFailed", againInMs };
      }
    },
    finalize: ({ metadata }) => void artifacts.delete(metadata.uid),
  } satisfies Controller<GitRepository>;
}
