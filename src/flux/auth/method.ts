import type { Resource } from "../../engine/resource.ts";
import type { Scope } from "../../engine/scope.ts";
import type { Value } from "../../engine/value.ts";
import type { Repository } from "../../git/url.ts";
import type { SelectedCluster } from "../../kube/cluster.ts";
import type { Spec } from "../spec.ts";

export interface AuthSetting {
  readonly scope: Scope;
  readonly spec: Spec;
  readonly selected: SelectedCluster;
  /** Known once the caller's access to it is confirmed. */
  readonly repository: Value<Repository>;
  /** The components. What lives in Flux's namespace comes after them. */
  readonly installed: Resource;
}

export interface ClusterCredential {
  /** Known once the cluster can fetch, and different after every repair. It is no secret. */
  readonly version: Value<string>;
  readonly keyFingerprint: Value<string | null>;
}

/** One way for a cluster to prove itself to the Git host. */
export interface AuthMethod {
  /** The URL that the cluster fetches from. */
  syncUrl(repository: Repository): string;
  /** Adds the resources that make up the credential. */
  expand(setting: AuthSetting): ClusterCredential;
}
