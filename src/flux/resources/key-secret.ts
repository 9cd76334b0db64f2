import { diffFields } from "../../engine/diff.ts";
import { sameOwner } from "../../engine/marker.ts";
import { absent, type ResourceType } from "../../engine/resource-type.ts";
import type { Marked } from "../../engine/scope.ts";
import type { Context } from "../../engine/session.ts";
import { done } from "../../engine/step.ts";
import { ifKnown, notKnown, type Planned } from "../../engine/value.ts";
import {
  fingerprintOf,
  generatePrivateKey,
  type KeyAlgorithm,
  type PublicKey,
  publicKeyOf,
} from "../../git/ssh-key.ts";
import { openKube } from "../../kube/client.ts";
import { type KubeObject, kubeTypes, named } from "../../kube/object.ts";
import { markerOn, withMarker } from "../../kube/ownership.ts";
import type { InCluster } from "./components.ts";

interface Address extends InCluster {
  readonly name: string;
}

interface Desired {
  /** Undefined keeps whatever key is there. */
  readonly algorithm: KeyAlgorithm | undefined;
  readonly knownHosts: string;
}

interface State {
  readonly identity: string;
  /** Worked out from the private key, since that is what the controller uses. */
  readonly publicKey: PublicKey | undefined;
  readonly knownHosts: string;
}

interface Secret extends KubeObject {
  readonly type?: string;
  readonly data?: Readonly<Record<string, string>>;
}

const defaultAlgorithm = "ed25519";
const labels = { "garboard.dev/holds": "git-credential" };
const secretAt = ({ name, namespace }: Address) => named(kubeTypes.secret, name, namespace);
const encode = (text: string) => Buffer.from(text).toString("base64");

/** The only place where the private key exists. It is written before the host hears of the key. */
export const keySecret: ResourceType<Address, Desired, State, { publicKey: string }> = {
  name: "flux/key-secret",

  async observe(address, context) {
    const kube = await openKube(address.cluster, context);
    const secret = await kube.get<Secret>(secretAt(address));
    if (!secret) return absent;
    const { redactor } = context.session;
    const decode = (data = "") => Buffer.from(data, "base64").toString();
    const identity = redactor.hide(decode(redactor.hide(secret.data?.identity)));
    const state = { identity, publicKey: publicKeyOf(identity), knownHosts: decode(secret.data?.known_hosts) };
    const owner = markerOn(secret);
    return { status: sameOwner(owner, context.marker) ? "ours" : "foreign", id: kube.idOf(secret), state, owner };
  },

  diff({ desired, current }) {
    const algorithm = current?.publicKey?.algorithm;
    const view = (key: unknown, knownHosts: string | undefined) => ({
      "git.auth.keyAlgorithm": key,
      known_hosts: knownHosts === undefined ? undefined : describeHosts(knownHosts),
    });
    const wanted = view(desired.algorithm ?? algorithm ?? defaultAlgorithm, ifKnown(desired.knownHosts));
    return diffFields(wanted, current && view(algorithm, current.knownHosts));
  },

  outputs: ({ publicKey }) => ({ publicKey: publicKey?.line ?? notKnown }),

  forecast: async ({ desired, current }) => (keepsKey(desired, current) ? {} : { publicKey: notKnown }),

  async converge({ address, desired, current }, context) {
    const kept = keepsKey(desired, current) ? current?.identity : undefined;
    const { redactor } = context.session;
    const identity = redactor.hide(kept ?? (await generatePrivateKey(desired.algorithm ?? defaultAlgorithm)));
    const data = {
      identity: redactor.hide(encode(identity)),
      "identity.pub": encode(`${publicKeyOf(identity)?.line}\n`),
      known_hosts: encode(desired.knownHosts),
    };
    const { name, namespace, cluster } = address;
    const secret: Secret = { ...kubeTypes.secret, metadata: { name, namespace, labels }, type: "Opaque", data };
    await (await openKube(cluster, context)).apply(withMarker(secret, context.marker));
    return done;
  },

  async remove(address, _, context) {
    await (await openKube(address.cluster, context)).delete(secretAt(address));
    return done;
  },
};

/** For a sweep: after `secretName` changes, the old private key must not stay behind. */
export async function listKeySecrets(where: InCluster, part: string, context: Context): Promise<Marked[]> {
  const kube = await openKube(where.cluster, context);
  const secrets = await kube.list(kubeTypes.secret, { namespace: where.namespace, labels });
  return secrets
    .filter((secret) => sameOwner(markerOn(secret), { ...context.marker, part }))
    .map((secret) => {
      const { name } = secret.metadata;
      const label = `Secret ${where.namespace}/${name}`;
      return { type: keySecret as ResourceType, id: kube.idOf(secret), part, label, address: { ...where, name } };
    });
}

function keepsKey({ algorithm }: Planned<Desired>, current: State | undefined): boolean {
  return current?.publicKey !== undefined && (algorithm === undefined || algorithm === current.publicKey.algorithm);
}

function describeHosts(knownHosts: string): string[] {
  const lines = [...knownHosts.matchAll(/^(\S+) (\S+ \S+)/gm)];
  return lines.map(([, host, key = ""]) => `${host} ${fingerprintOf(key)}`).sort();
}
