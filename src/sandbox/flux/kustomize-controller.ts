import type { Condition, Fields, KubeApi, KubeObject } from "../kube/api.ts";
import { applyPatch, build, filesUnder, inNamespace, type Patch, pathIn } from "./build.ts";
import type { Artifact } from "./checkout.ts";
import { Failure, messageOf } from "./failure.ts";
import { applyAll, type Entry, prune } from "./inventory.ts";
import { type Controller, durationMs, type FluxObject, type Outcome } from "./reconciler.ts";
import { type Artifacts, type GitRepository, gitRepositoryKind } from "./source-controller.ts";

interface Kustomization extends FluxObject {
  spec: FluxObject["spec"] & {
    sourceRef: { kind: string; name: string; namespace?: string };
    path?: string;
    prune: boolean;
    retryInterval?: string;
    deletionPolicy?: string;
    targetNamespace?: string;
    patches?: Patch[];
  };
  status?: { conditions?: Condition[]; inventory?: { entries: Entry[] } };
}

const retry = (reason: string, message: string, after: string, status?: Fields): Outcome => ({
  state: "retrying",
  reason,
  message,
  status,
  againInMs: durationMs(after),
});

function render({ spec }: Kustomization, { files }: Artifact, folder: string): KubeObject[] {
  try {
    return inNamespace((spec.patches ?? []).reduce(applyPatch, build(files, folder)), spec.targetNamespace);
  } catch (error) {
    throw error instanceof Failure ? error : new Failure("BuildFailed", `kustomize build failed: ${messageOf(error)}`);
  }
}

async function sync(api: KubeApi, object: Kustomization, artifact: Artifact): Promise<Outcome> {
  const { spec, metadata } = object;
  const { revision, files } = artifact;
  const retryAfter = spec.retryInterval ?? spec.interval;
  const folder = pathIn("", spec.path ?? "");
  if (folder && filesUnder(files, folder).length === 0) {
    const message = `kustomization path not found: stat /tmp/kustomization/${folder}: no such file or directory`;
    return retry("ArtifactFailed", message, retryAfter);
  }
  try {
    const entries = await applyAll(api, metadata, render(object, artifact, folder));
    const stale = object.status?.inventory?.entries.filter((old) => !entries.some(({ id }) => id === old.id));
    if (spec.prune) await prune(api, metadata, stale ?? []);
    return {
      state: "ready",
      reason: "ReconciliationSucceeded",
      message: `Applied revision: ${revision}`,
      status: { lastAttemptedRevision: revision, lastAppliedRevision: revision, inventory: { entries } },
      againInMs: durationMs(spec.interval),
    };
  } catch (error) {
    const reason = error instanceof Failure ? error.reason : "ReconciliationFailed";
    return retry(reason, messageOf(error), retryAfter, { lastAttemptedRevision: revision });
  }
}

export function kustomizeController(api: KubeApi, artifacts: Artifacts): Controller<Kustomization> {
  function sourceOf({ spec, metadata }: Kustomization) {
    const { kind, name, namespace = metadata.namespace } = spec.sourceRef;
    return api.get<GitRepository>({ ...gitRepositoryKind, kind, metadata: { name, namespace } });
  }

  return {
    name: "kustomize-controller",
    kind: { apiVersion: "kustomize.toolkit.fluxcd.io/v1", kind: "Kustomization" },
    trigger: async (object) => JSON.stringify((await sourceOf(object))?.status?.artifact),
    async reconcile(object) {
      const { kind, name } = object.spec.sourceRef;
      const source = await sourceOf(object);
      if (!source) return retry("ArtifactFailed", `${kind}.source.toolkit.fluxcd.io "${name}" not found`, "30s");
      const artifact = artifacts.get(source.metadata.uid);
      if (artifact) return sync(api, object, artifact);
      return retry("ArtifactFailed", "Source artifact not found, retrying in 30s", "30s");
    },
    async finalize({ spec, metadata, status }) {
      const { deletionPolicy = "MirrorPrune" } = spec;
      const deletes = deletionPolicy === "MirrorPrune" ? spec.prune : deletionPolicy !== "Orphan";
      if (deletes && !spec.suspend) await prune(api, metadata, status?.inventory?.entries ?? []);
    },
  };
}
