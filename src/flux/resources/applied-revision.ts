import { ProblemError } from "../../common/problem.ts";
import type { Wait } from "../../engine/events.ts";
import { absent, type ResourceType } from "../../engine/resource-type.ts";
import type { Context } from "../../engine/session.ts";
import { done, type Step, waiting } from "../../engine/step.ts";
import { notKnown } from "../../engine/value.ts";
import { openKube } from "../../kube/client.ts";
import { conditionOf } from "../../kube/object.ts";
import { revisionHolds } from "../branch.ts";
import type { FolderAddress } from "../folder.ts";
import { controllersWait, deadEnd, isSettled, latestWord, requestAnnotation } from "../health.ts";
import { type FluxObject, readSync } from "../sync-objects.ts";
import type { InCluster } from "./components.ts";

/** Names the credential with which the source was last asked to fetch. */
const credentialAnnotation = "garboard.dev/credential";

interface Address extends InCluster, FolderAddress {
  /** Of the generated files that the applied revision must hold. */
  readonly digest: string;
  /** Changes with every repair of the credential. It is no secret. */
  readonly credential: string;
}

interface Progress {
  readonly id: string;
  readonly revision: string | undefined;
  /** Undefined when everything is in place. */
  readonly wait?: Wait;
  /** The first of the two objects that is behind. */
  readonly behind?: FluxObject;
}

/** Not an object but a state: the controllers run, fetch with the current credential, and have applied our files. */
export const appliedRevision: ResourceType<Address, object, Progress, { revision: string }> = {
  name: "flux/applied-revision",

  async observe(address, context) {
    const state = await readProgress(address, context);
    if (!state) return absent;
    const pending = state.wait && [`waiting for ${state.wait.reason}`, state.wait.cause].filter(Boolean).join(": ");
    return { status: "ours", id: state.id, state, pending };
  },

  diff: () => [],
  outputs: ({ revision }) => ({ revision: revision ?? notKnown }),
  forecast: async () => ({ revision: notKnown }),
  converge: ({ address }, context) => follow(address, [], context),
};

/** Asks each object once to reconcile, because Flux does not watch its Secret and backs off for up to 15 minutes. */
async function follow(address: Address, asked: readonly string[], context: Context): Promise<Step> {
  const progress = await readProgress(address, context);
  if (!progress) {
    throw new ProblemError({
      code: "flux-stalled",
      message: `The GitRepository or Kustomization ${address.namespace} was deleted while Garboard waited for it.`,
      fix: "Check that no commit or other tool removes it, then run the command again.",
    });
  }
  const { wait, behind } = progress;
  if (!wait) return done;
  const ask = behind && !asked.includes(behind.kind) && !behind.spec.suspend && needsRequest(behind);
  const problem = behind && !ask && deadEnd(behind);
  if (problem) throw new ProblemError(problem);
  if (ask) await requestReconcile(behind, address, context);
  const resume = (next: Context) => follow(address, ask ? [...asked, behind.kind] : asked, next);
  return waiting(wait.reason, { cause: wait.cause, fix: wait.fix, resume });
}

/** A Kustomization starts by itself when its source has a new revision; only a failed one needs asking. */
function needsRequest(object: FluxObject): boolean {
  return object.kind === "GitRepository" || conditionOf(object, "Ready")?.status === "False";
}

async function requestReconcile(object: FluxObject, { cluster, credential }: Address, context: Context) {
  const annotations = {
    [requestAnnotation]: new Date().toISOString(),
    ...(object.kind === "GitRepository" && { [credentialAnnotation]: credential }),
  };
  await (await openKube(cluster, context)).patch(object, { metadata: { annotations } });
}

async function readProgress(address: Address, context: Context): Promise<Progress | undefined> {
  const { namespace, branch } = address;
  const kube = await openKube(address.cluster, context);
  const [{ source, kustomization }, controllers] = await Promise.all([
    readSync(kube, namespace),
    controllersWait(kube, namespace),
  ]);
  if (!source || !kustomization) return undefined;
  const revision = kustomization.status?.lastAppliedRevision;
  const known = { id: `${kube.idOf(kustomization)}/status`, revision };
  const holdsOurs = (reported: string | undefined) => revisionHolds(reported, address.digest, address, context);
  // A controller that is down explains every other symptom, unless the object's own controller has spoken.
  const behind = (object: FluxObject, reason: string, fix: string): Progress => {
    const explained = controllers && (controllers.cause || !conditionOf(object, "Ready"));
    return { ...known, behind: object, wait: explained ? controllers : { reason, cause: latestWord(object), fix } };
  };

  const tried = source.metadata.annotations?.[credentialAnnotation] === address.credential;
  if (!(tried && isSettled(source) && (await holdsOurs(source.status?.artifact?.revision)))) {
    return behind(source, `Flux to fetch ${branch}`, `Check that the cluster can reach ${source.spec.url}.`);
  }
  if (!(isSettled(kustomization) && (await holdsOurs(revision)))) {
    const fix = `Mend what the cause names under ${kustomization.spec.path} in Git.`;
    return behind(kustomization, `Flux to apply ${source.status?.artifact?.revision}`, fix);
  }
  return { ...known, wait: controllers };
}
