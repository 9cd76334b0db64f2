import { digest } from "../../common/digest.ts";
import { problemsOf, TransientError } from "../../common/problem.ts";
import { type Check, failed, passed } from "../../engine/check.ts";
import { credentialSecretName } from "../../engine/credential-secret.ts";
import type { FieldChange } from "../../engine/diff.ts";
import { markerInText, markerText, sameManifest, sameOwner } from "../../engine/marker.ts";
import { absent, type ResourceType } from "../../engine/resource-type.ts";
import type { Context } from "../../engine/session.ts";
import { done } from "../../engine/step.ts";
import { ifKnown, type NotKnown, notKnown } from "../../engine/value.ts";
import { forgeOf } from "../../git/connection.ts";
import type { GitTarget } from "../../git/credential.ts";
import { deployKeysDisabled } from "../../git/faults.ts";
import type { DeployKey } from "../../git/host.ts";
import { repositoryId, repositoryTitle } from "../../git/repository.ts";
import { fingerprintOf } from "../../git/ssh-key.ts";

/** Nothing here needs the cluster to exist, so destroy finds the key of one that is gone. */
export interface KeyPlace {
  readonly repository: GitTarget;
  readonly clusterId: string;
}

interface Desired {
  readonly publicKey: string;
  readonly readOnly: boolean;
  /** Known even before the repository is created. */
  readonly named: GitTarget;
}

export const deployKeyPart = "deploy-key";

/** The state is every key with our title: more than one only in the middle of a rotation. */
export const deployKey: ResourceType<KeyPlace, Desired, readonly DeployKey[], { keyId: number }> = {
  name: "git/deploy-key",

  async observe(place, context) {
    const keys = await keysOf(place, context);
    if (keys.length === 0) return absent;
    const owner = keys.filter((key) => !isOurs(key, context)).map(({ title }) => markerInText(title))[0];
    const id = `${repositoryId(place.repository)} ${titleFor(place.clusterId)}`;
    return { status: owner ? "foreign" : "ours", id, state: keys, owner };
  },

  diff({ desired, current = [] }): FieldChange[] {
    const fingerprint = plannedFingerprint(desired.publicKey);
    const match = current.find((key) => key.fingerprint === fingerprint);
    const { readOnly } = match ?? current[0] ?? {};
    return [
      ...(match ? [] : [{ field: "fingerprint", from: current[0]?.fingerprint, to: fingerprint }]),
      ...(readOnly === desired.readOnly ? [] : [{ field: "readOnly", from: readOnly, to: desired.readOnly }]),
    ];
  },

  // It changes when the key is registered again, even with the same fingerprint.
  outputs: ([newest]) => ({ keyId: newest?.id ?? notKnown }),
  forecast: async () => ({ keyId: notKnown }),

  async check({ address, desired, current, action, goal }, context) {
    const [named, repository] = [ifKnown(desired.named), ifKnown(address.repository)];
    if (!named || goal === "destroy") return [];
    const name = `the token may administer the deploy keys of ${repositoryTitle(named)}`;
    try {
      // Where the cluster's id is not known yet, nothing has listed the keys so far.
      const all = repository ? await listKeys(repository, context) : [];
      if (current?.some((key) => !key.enabled)) throw deployKeysDisabled(named.host, "The key is disabled.");
      if (action !== "none") await (await forgeOf(named, context)).assertDeployKeysAllowed?.();
      const taken = current ? undefined : all.find((key) => key.fingerprint === plannedFingerprint(desired.publicKey));
      return [passed(name), ...(taken && !taken.readOnly && desired.readOnly ? [losesWriteAccess(taken)] : [])];
    } catch (error) {
      if (error instanceof TransientError) throw error;
      return problemsOf(error).map((problem) => failed(name, problem));
    }
  },

  async converge({ address, desired, current = [] }, context) {
    const forge = await forgeOf(address.repository, context);
    const fingerprint = fingerprintOf(desired.publicKey);
    // The Secret is ours by now, so its key is too, whoever registered it.
    const match = (await listKeys(address.repository, context)).find((key) => key.fingerprint === fingerprint);
    const fits =
      match && isFor(address.clusterId, match) && isOurs(match, context) && match.readOnly === desired.readOnly;
    // A key cannot be changed, nor be there twice, so it has to go before it comes back.
    if (match && !fits) await forge.removeDeployKey(match.id);
    if (!fits) await register(address, desired.publicKey, desired.readOnly, context);
    for (const key of current) if (key.id !== match?.id && !isOurs(key, context)) await forge.removeDeployKey(key.id);
    return done;
  },

  remove: ({ repository }, current, context) => removeKeys(repository, current, context),
  place: async ({ repository }) => ifKnown(repository)?.host ?? "Git",
};

/** The title ends in a part of the key's digest, because Gitea takes no title twice. */
export async function register(place: KeyPlace, publicKey: string, readOnly: boolean, context: Context): Promise<void> {
  const title = `${titleFor(place.clusterId)} ${markerText({ ...context.marker, part: deployKeyPart })} ${digest(publicKey, 6)}`;
  const forge = await forgeOf(place.repository, context);
  try {
    await forge.addDeployKey(title, publicKey, readOnly);
  } catch (error) {
    // A host refuses a key that it has, and a run beside this one may just have added it.
    const keys = error instanceof TransientError ? [] : await forge.listDeployKeys();
    if (!keys.some((key) => key.title === title && key.fingerprint === fingerprintOf(publicKey))) throw error;
  }
}

export async function removeKeys(repository: GitTarget, keys: readonly DeployKey[], context: Context) {
  for (const key of keys) await (await forgeOf(repository, context)).removeDeployKey(key.id);
  return done;
}

/** This manifest's keys for this cluster, under any manager. The newest comes first. */
async function keysOf({ repository, clusterId }: KeyPlace, context: Context): Promise<DeployKey[]> {
  return (await listKeys(repository, context))
    .filter((key) => isFor(clusterId, key) && sameManifest(markerInText(key.title), context.marker))
    .sort((a, b) => b.id - a.id);
}

export const isFor = (clusterId: string, { title }: DeployKey) => title.startsWith(titleFor(clusterId));

export function isOurs({ title }: DeployKey, { marker }: Context): boolean {
  return sameOwner(markerInText(title), { ...marker, part: deployKeyPart });
}

export function plannedFingerprint(publicKey: string | NotKnown): string | NotKnown {
  return publicKey === notKnown ? notKnown : fingerprintOf(publicKey);
}

/** Manifests of one name may describe clusters in two accounts that share a repository. */
function titleFor(clusterId: string): string {
  return `Flux on cluster ${digest(clusterId, 12)}`;
}

export function listKeys(repository: GitTarget, context: Context): Promise<DeployKey[]> {
  const caller = `${context.manifest.namespace}/${repository.secret?.name ?? credentialSecretName(context.manifest)}`;
  return context.cached(`deploy keys of ${repositoryId(repository)} for ${caller}`, async () =>
    (await forgeOf(repository, context)).listDeployKeys(),
  );
}

function losesWriteAccess({ title }: DeployKey): Check {
  return failed("the deploy key keeps its access", {
    code: "deploy-key-access",
    message: `The cluster's deploy key "${title}" may push, and taking it over would make it read-only.`,
    fix: "Set git.auth.readWrite: true if image automation needs that. Otherwise add --waive deploy-key-access.",
  });
}
