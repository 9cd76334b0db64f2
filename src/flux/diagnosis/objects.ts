import { sshOn443 } from "../../git/url.ts";
import { type Condition, conditionOf, type KubeObject } from "../../kube/object.ts";
import { branchOf, type FluxObject } from "../sync-objects.ts";
import { classify, type Fault, patience, type Symptom } from "./fault.ts";

export const requestAnnotation = "reconcile.fluxcd.io/requestedAt";

type Reporting = KubeObject & { readonly status?: { readonly conditions?: readonly Condition[] } };

/** Whether the controller has yet to answer the latest request to reconcile. */
export function isRequested({ metadata, status }: FluxObject): boolean {
  const request = metadata.annotations?.[requestAnnotation];
  return request !== undefined && request !== status?.lastHandledReconcileAt;
}

/** A routine reconcile makes Ready unknown for a moment. That is no fault, so only False counts. */
export function isSettled(object: FluxObject): boolean {
  const current = object.status?.observedGeneration === object.metadata.generation;
  return current && !object.spec.suspend && !isRequested(object) && !failure(object);
}

/** `status.observedGeneration` stays behind on a failure, so the condition's own tells whether it is about this spec. */
export function currentCondition(object: Reporting, type: string): Condition | undefined {
  const found = conditionOf(object, type);
  const { generation } = object.metadata;
  return (found?.observedGeneration ?? generation) === generation ? found : undefined;
}

/** While a source tries again, Ready is unknown, and only FetchFailed still has the cause. */
function failure(object: Reporting): Condition | undefined {
  const [fetch, ready] = [currentCondition(object, "FetchFailed"), currentCondition(object, "Ready")];
  return fetch?.status === "True" ? fetch : ready?.status === "False" ? ready : undefined;
}

export function latestWord(object: Reporting): string {
  const word = failure(object) ?? currentCondition(object, "Ready");
  return `${object.kind} ${object.metadata.name}: ${(word?.message ?? word?.reason)?.trim() ?? "no status yet"}`;
}

const titleOf = ({ kind, metadata }: KubeObject) => `The ${kind} ${metadata.namespace}/${metadata.name}`;

export function stalledFault(object: Reporting): Fault | undefined {
  const stalled = currentCondition(object, "Stalled");
  if (stalled?.status !== "True") return undefined;
  const problem = {
    code: "flux-stalled",
    message: `${titleOf(object)} is stalled: it is not tried again until it changes.`,
    cause: `${stalled.reason}: ${stalled.message}`,
    fix: "Mend what the cause names, in the manifest or in Git, then run the command again.",
  };
  return { problem, patienceMs: patience.none };
}

/** What is wrong with a GitRepository or a Kustomization. Undefined while it is only under way. */
export function objectFault(object: FluxObject): Fault | undefined {
  const { name, namespace } = object.metadata;
  const isSource = object.kind === "GitRepository";
  if (object.spec.suspend) {
    const fix = `When it may run again: flux resume ${isSource ? "source git" : "kustomization"} ${name} -n ${namespace}`;
    const message = `${titleOf(object)} is suspended, so Flux applies nothing from it.`;
    return { problem: { code: "flux-suspended", message, fix }, patienceMs: patience.none };
  }
  const ready = failure(object);
  if (!ready) return stalledFault(object);
  // A URL's own words must not decide what the fault is.
  const words = `${ready.reason}: ${ready.message}`.replace(/\b(https?|ssh):\/\/[^\s'"]+/g, "");
  return (
    stalledFault(object) ?? classify((isSource ? sourceSymptoms : applySymptoms)(object), words, latestWord(object))
  );
}

function sourceSymptoms(source: FluxObject): Symptom[] {
  const { url = "", secretRef, provider } = source.spec;
  const secret = `${source.metadata.namespace}/${secretRef?.name}`;
  const refused = {
    code: "flux-credential",
    message: `The cluster's credential does not open ${url}.`,
    fix:
      provider === "azure"
        ? "Check the identity's federated credential for the controller's ServiceAccount, and that the identity has Basic access to the project. `garboard apply` restores both."
        : `Check that the key or token in the Secret ${secret} still has access to the repository. \`garboard apply\` restores a deploy key.`,
    patienceMs: patience.brief,
  };
  return [
    {
      ...refused,
      when: /failed to get secret/,
      message: `The Secret ${secret} is missing.`,
      fix: "Restore it; `garboard apply` does.",
    },
    { ...refused, when: /^AuthenticationFailed/ },
    {
      when: /knownhosts|no common algorithm for host key/,
      code: "flux-host-key",
      message: `The cluster does not trust the SSH key that it is shown for ${url}.`,
      fix: `Ask the host's administrator for the right fingerprints. List them in git.hostKeys, or put the keys under known_hosts in the Secret ${secret}.`,
      patienceMs: patience.none,
    },
    {
      when: /x509/,
      code: "flux-certificate",
      message: `The cluster does not trust the certificate of ${url}.`,
      fix: `Name the authority in git.caSecretRef, or put it under ca.crt in the Secret ${secret}.`,
      patienceMs: patience.none,
    },
    {
      when: /couldn't find remote ref|reference not found|unable to resolve ref|^EmptyGitRepository/,
      code: "flux-branch",
      message: `The cluster finds no commit on ${branchOf(source) ?? "its ref"} in ${url}.`,
      fix: "Push that branch, or correct git.branch.",
      patienceMs: patience.none,
    },
    {
      when: /sparse checkout dir/,
      code: "flux-path",
      message: `A folder in git.sparseCheckout is not in ${url}.`,
      fix: "Commit that folder, or take it off the list.",
      patienceMs: patience.none,
    },
    {
      ...refused,
      when: /unable to authenticate|authentication required|authorization failed|repository not found|TF401|permission denied|invalid pkt-len|no key found/i,
    },
    {
      when: /dial tcp|i\/o timeout|timed out|deadline exceeded|no such host|connection re(fused|set)|unreachable/,
      code: "flux-egress",
      message: `The cluster cannot reach ${url}.`,
      fix: egressFix(url),
      patienceMs: patience.brief,
    },
    {
      when: /^/,
      code: "flux-fetch",
      message: `The cluster cannot fetch ${url}.`,
      fix: "Mend what the cause names.",
      patienceMs: patience.long,
    },
  ];
}

function egressFix(url: string): string {
  if (!URL.canParse(url)) return "Correct git.url.";
  const { protocol, hostname, port, pathname } = new URL(url);
  const open = `Let the cluster's pods reach ${hostname} on port ${port || (protocol === "ssh:" ? 22 : 443)}`;
  if (protocol !== "ssh:") return `${open}, and check their DNS and proxy.`;
  const other = Object.hasOwn(sshOn443, hostname)
    ? `, or set git.url to ssh://git@${sshOn443[hostname]}:443${pathname}`
    : "";
  return `${open}${other}, or sync over HTTPS with git.auth.method: Token.`;
}

function applySymptoms({ spec: { path = "./" } }: FluxObject): Symptom[] {
  return [
    {
      when: /kustomization path not found/,
      code: "flux-path",
      message: `The commit that the cluster fetched has no folder ${path}.`,
      fix: "Commit a manifest there, or correct git.path. If git.sparseCheckout or .sourceignore leaves it out, let it in.",
      patienceMs: patience.none,
    },
    {
      when: /^BuildFailed/,
      code: "flux-build",
      message: `The manifests under ${path} do not build.`,
      fix: "Mend the file that the cause names, and push.",
      patienceMs: patience.none,
    },
    {
      when: /^(ArtifactFailed|DependencyNotReady|HealthCheckFailed)/,
      code: "flux-waiting",
      message: `Flux waits for something that ${path} needs.`,
      fix: "Look at the source, dependency or workload that the cause names.",
      patienceMs: patience.endless,
    },
    {
      when: /^/,
      code: "flux-apply",
      message: `The cluster does not accept the manifests under ${path}.`,
      fix: "Mend the object that the cause names, and push.",
      patienceMs: patience.long,
    },
  ];
}
