import { digest } from "../../common/digest.ts";
import { problemsOf, TransientError } from "../../common/problem.ts";
import { failed, passed } from "../../engine/check.ts";
import type { FieldChange } from "../../engine/diff.ts";
import { markerInText, markerText, sameManifest, sameOwner } from "../../engine/marker.ts";
import { absent, type ResourceType } from "../../engine/resource-type.ts";
import type { Context } from "../../engine/session.ts";
import { done } from "../../engine/step.ts";
import { ifKnown, type NotKnown, notKnown } from "../../engine/value.ts";
import { deployKeysDisabled } from "../../git/faults.ts";
import { type DeployKey, hostOf } from "../../git/host.ts";
import { fingerprintOf } from "../../git/ssh-key.ts";
import { type Repository, repositoryId, repositoryTitle } from "../../git/url.ts";

/** Nothing here needs the cluster to exist, so destroy finds the key of one that is gone. */
interface Address {
  readonly repository: Repository;
  readonly clusterId: string;
}

interface Outputs {
  readonly fingerprint: string;
  /** Changes when the key is registered again, even with the same fingerprint. */
  readonly keyId: number;
}

/** The state is every key with our title: more than one only in the middle of a rotation. */
export const deployKey: ResourceType<Address, { publicKey: string }, readonly DeployKey[], Outputs> = {
  name: "git/deploy-key",

  async observe({ repository, clusterId }, context) {
    const { marker } = context;
    const name = titleFor(clusterId);
    const keys = (await listKeys(repository, context))
      .filter(({ title }) => title.startsWith(name) && sameManifest(markerInText(title), marker))
      .sort((a, b) => b.id - a.id);
    if (keys.length === 0) return absent;
    const other = keys.map(({ title }) => markerInText(title)).find((owner) => !sameOwner(owner, marker));
    return { status: other ? "foreign" : "ours", id: `${repositoryId(repository)} ${name}`, state: keys, owner: other };
  },

  diff({ desired, current = [] }): FieldChange[] {
    const fingerprint = plannedFingerprint(desired.publicKey);
    const match = current.find((key) => key.fingerprint === fingerprint);
    const from = current.map((key) => key.fingerprint).join(", ") || undefined;
    return [
      ...(match && current.length === 1 ? [] : [{ field: "fingerprint", from, to: fingerprint }]),
      ...((match ?? current[0])?.readOnly ? [] : [{ field: "readOnly", from: match?.readOnly, to: true }]),
    ];
  },

  outputs: ([newest]) => ({ fingerprint: newest?.fingerprint ?? notKnown, keyId: newest?.id ?? notKnown }),

  forecast: async ({ desired }) => ({ fingerprint: plannedFingerprint(desired.publicKey), keyId: notKnown }),

  async check({ address, current, goal }, context) {
    const repository = ifKnown(address.repository);
    if (!repository || goal === "destroy") return [];
    const name = `the token may administer the deploy keys of ${repositoryTitle(repository)}`;
    try {
      // Where the cluster's id is not known yet, nothing has listed the keys so far.
      await listKeys(repository, context);
      if (current?.some((key) => !key.enabled)) throw deployKeysDisabled(repository.host, "The key is disabled.");
      return [passed(name)];
    } catch (error) {
      if (error instanceof TransientError) throw error;
      return problemsOf(error).map((problem) => failed(name, problem));
    }
  },

  async converge({ address, desired, current = [] }, context) {
    const host = hostOf(address.repository, context);
    const match = current.find((key) => key.fingerprint === fingerprintOf(desired.publicKey));
    // A key cannot be changed, nor be there twice, so one with write access has to go before it comes back.
    if (match && !match.readOnly) await host.removeDeployKey(match.id);
    if (!match?.readOnly) {
      await host.addReadOnlyKey(`${titleFor(address.clusterId)} ${markerText(context.marker)}`, desired.publicKey);
    }
    for (const key of current) if (key !== match) await host.removeDeployKey(key.id);
    return done;
  },

  async remove({ repository }, current, context) {
    for (const key of current) await hostOf(repository, context).removeDeployKey(key.id);
    return done;
  },

  place: async ({ repository }) => ifKnown(repository)?.host ?? "Git",
};

/** Manifests of one name may describe clusters in two accounts that share a repository. */
function titleFor(clusterId: string): string {
  return `Flux on cluster ${digest(clusterId, 12)}`;
}

function listKeys(repository: Repository, context: Context): Promise<DeployKey[]> {
  return context.cached(`deploy keys of ${repositoryId(repository)}`, () =>
    hostOf(repository, context).listDeployKeys(),
  );
}

function plannedFingerprint(publicKey: string | NotKnown): string | NotKnown {
  return publicKey === notKnown ? notKnown : fingerprintOf(publicKey);
}
