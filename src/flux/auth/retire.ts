import type { Resource } from "../../engine/resource.ts";
import type { GitTarget } from "../../git/credential.ts";
import { hasDeployKeys } from "../../git/providers.ts";
import { fingerprintOf } from "../../git/ssh-key.ts";
import type { InCluster } from "../resources/components.ts";
import { listAccess } from "../resources/devops-access.ts";
import { listSecrets } from "../resources/given-secret.ts";
import { replacedKeys, replacedTokens } from "../resources/replaced.ts";
import { type ClusterCredential, origin, type Setting } from "./method.ts";

/** What an earlier key, name or method left behind goes only after the cluster has synced without it. */
export function retireOldCredentials(setting: Setting, credential: ClusterCredential, applied: Resource): void {
  const { scope, spec, selected, named } = setting;
  const { cluster, id: clusterId } = selected;
  scope.sweep<InCluster>({ where: { cluster, namespace: spec.flux.namespace }, inside: cluster, list: listSecrets });
  if (!spec.cluster.kubeconfig) retireIdentity(setting);
  const removal = { ...origin, address: { repository: named }, after: [applied] };
  if (hasDeployKeys(named.provider)) {
    const desired = { clusterId, kept: credential.publicKey?.map(fingerprintOf) ?? null };
    scope.add(replacedKeys, { ...removal, part: "replaced-keys", label: "removal of replaced deploy keys", desired });
  }
  if (named.provider === "GitLab") {
    const desired = { clusterId, kept: credential.deployToken ?? null };
    scope.add(replacedTokens, {
      ...removal,
      part: "replaced-tokens",
      label: "removal of replaced deploy tokens",
      desired,
    });
  }
}

function retireIdentity({ scope, spec, selected, federation, named }: Setting): void {
  const { method, identity } = spec.git.auth;
  if (method !== "AzureWorkloadIdentity") federation.retire(scope, selected);
  if (named.provider !== "AzureDevOps" || (method === "AzureWorkloadIdentity" && !identity)) return;
  // The sign-in added the user. Another method's credential may be good for Git alone.
  const repository: GitTarget = { ...named, secret: undefined, sshAgent: false, prefersSignIn: true };
  scope.sweep<{ clusterId: string }>({
    where: { clusterId: selected.id },
    async list({ clusterId }, context, warn) {
      const objectId = await federation.derivedObjectId(scope.manifest, clusterId, context);
      return objectId ? listAccess({ repository, objectId }, context, warn) : [];
    },
  });
}
