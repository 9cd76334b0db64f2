import { Value } from "../../engine/value.ts";
import { sshUrl } from "../../git/url.ts";
import type { InCluster } from "../resources/components.ts";
import { deployKey } from "../resources/deploy-key.ts";
import { hostKeys } from "../resources/host-keys.ts";
import { keySecret, listKeySecrets } from "../resources/key-secret.ts";
import { digestOf } from "../yaml.ts";
import type { AuthMethod } from "./method.ts";

const secretPart = "git-secret";

export const deployKeyAuth: AuthMethod = {
  syncUrl: sshUrl,

  expand({ scope, spec, selected: { cluster, id }, repository, installed }) {
    const { namespace, secretName } = spec.flux;
    const field = "spec.git.auth";
    const reason = "git.auth";
    const knownHosts = scope
      .add(hostKeys, {
        part: "host-keys",
        label: "SSH host keys",
        field: "spec.git.url",
        address: { repository },
        desired: {},
      })
      .output("knownHosts");
    const secret = scope.add(keySecret, {
      part: secretPart,
      label: `Secret ${namespace}/${secretName} with the private key`,
      reason,
      field,
      address: { cluster, namespace, name: secretName },
      desired: { algorithm: spec.git.auth.keyAlgorithm, knownHosts },
      after: [installed],
      inside: cluster,
    });
    scope.sweep<InCluster>({
      where: { cluster, namespace },
      inside: cluster,
      list: (where, context) => listKeySecrets(where, secretPart, context),
    });
    const key = scope.add(deployKey, {
      part: "deploy-key",
      label: "read-only deploy key",
      reason,
      field,
      address: { repository, clusterId: id },
      desired: { publicKey: secret.output("publicKey") },
    });
    return {
      version: Value.all({ keyId: key.output("keyId"), knownHosts }).map(digestOf),
      keyFingerprint: key.output("fingerprint"),
    };
  },
};
