import { z } from "zod";
import { ProblemError } from "../../common/problem.ts";
import type { Kind } from "../../engine/kind.ts";
import type { Scope } from "../../engine/scope.ts";
import type { Inputs } from "../../engine/value.ts";
import { cleanPath } from "../../git/names.ts";
import { parseRepository, type Repository, repositoryTitle } from "../../git/url.ts";
import type { ClusterSource, SelectedCluster } from "../../kube/cluster.ts";
import { deployKeyAuth } from "../auth/deploy-key.ts";
import type { AuthMethod } from "../auth/method.ts";
import { appliedRevision } from "../resources/applied-revision.ts";
import { components } from "../resources/components.ts";
import { files } from "../resources/files.ts";
import { release } from "../resources/release.ts";
import { repositoryAccess } from "../resources/repository.ts";
import { sync } from "../resources/sync.ts";
import { type Spec, specSchema, validateSpec } from "../spec.ts";
import { renderSync } from "../sync-objects.ts";

const outputs = z.strictObject({
  revision: z.string().describe("The revision that Flux applied last, such as main@sha1:0123abc..."),
  url: z.string().describe("The URL that the cluster fetches from."),
  branch: z.string().describe("The branch that the cluster follows."),
  path: z.string().describe("The folder that the cluster syncs, as its Kustomization spells it."),
  namespace: z.string().describe("The namespace that Flux runs in."),
  version: z.string().describe("The Flux release."),
  keyFingerprint: z.string().nullable().describe("The SHA-256 fingerprint of the cluster's public SSH key."),
});

type Outputs = z.infer<typeof outputs>;

const authMethods: Record<Spec["git"]["auth"]["method"], AuthMethod> = { DeployKey: deployKeyAuth };

export function fluxBootstrap(sources: readonly ClusterSource[]): Kind {
  const kind: Kind<Spec, Outputs> = {
    name: "FluxBootstrap",
    description: "Flux in a cluster, committed to a Git repository and syncing from it.",
    spec: specSchema(sources),
    outputs,
    validate: validateSpec,
    expand(spec, scope) {
      const source = sources.find(({ key }) => spec.cluster[key] !== undefined);
      const repository = parseRepository(spec.git.url);
      if (!source || "fix" in repository) throw new ProblemError(...validateSpec(spec));
      return expand(
        spec,
        scope,
        source.select(spec.cluster[source.key], scope, `spec.cluster.${source.key}`),
        repository,
      );
    },
  };
  return kind;
}

function expand(spec: Spec, scope: Scope, selected: SelectedCluster, named: Repository): Inputs<Outputs> {
  const { cluster } = selected;
  const { namespace, version, secretName } = spec.flux;
  const { branch, interval } = spec.git;
  const path = cleanPath(spec.git.path);
  const auth = authMethods[spec.git.auth.method];
  const url = auth.syncUrl(named);
  const syncObjects = renderSync({ namespace, url, branch, path, interval, secretName });

  const repository = scope
    .add(repositoryAccess, {
      part: "repository",
      label: `repository ${repositoryTitle(named)}`,
      field: "spec.git.url",
      address: { repository: named },
      desired: {},
    })
    .output("repository");
  const objects = scope
    .add(release, {
      part: "release",
      label: `Flux release ${version}`,
      field: "spec.flux.version",
      address: { options: spec.flux },
      desired: {},
    })
    .output("objects");
  const folder = { repository, branch, path, namespace };
  const committed = scope.add(files, {
    part: "files",
    label: `folder ${cleanPath(`${path}/${namespace}`)} in ${repositoryTitle(named)}`,
    reason: "git.path",
    field: "spec.git.path",
    address: folder,
    desired: { components: objects, sync: syncObjects },
  });
  const customised = committed.output("customised");
  const installed = scope.add(components, {
    part: "components",
    label: `Flux installation in namespace ${namespace}`,
    reason: "flux.version",
    field: "spec.cluster",
    address: { cluster, namespace },
    desired: { objects, customised },
    inside: cluster,
  });
  const credential = auth.expand({ scope, spec, selected, repository, installed });
  const synced = scope.add(sync, {
    part: "sync",
    label: `GitRepository and Kustomization ${namespace}`,
    reason: "git.url",
    field: "spec.git",
    address: { cluster, namespace },
    desired: { objects: syncObjects, customised },
    after: [credential.version],
    inside: installed.output("namespace"),
  });
  const applied = scope.add(appliedRevision, {
    part: "revision",
    label: `sync of ${branch}`,
    reason: "git.branch",
    field: "spec.git",
    address: { ...folder, cluster, digest: committed.output("digest"), credential: credential.version },
    desired: {},
    after: [synced],
    inside: installed.output("namespace"),
  });
  const { keyFingerprint } = credential;
  return { revision: applied.output("revision"), url, branch, path: `./${path}`, namespace, version, keyFingerprint };
}
