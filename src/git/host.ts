import type { Context } from "../engine/session.ts";
import { GitHub } from "./hosts/github.ts";
import type { Remote } from "./process.ts";
import type { Repository } from "./url.ts";

export interface DeployKey {
  readonly id: number;
  readonly title: string;
  readonly fingerprint: string;
  readonly readOnly: boolean;
  /** False while a policy of the host suspends it. */
  readonly enabled: boolean;
}

/** What Git itself cannot do for one repository. Every method throws a problem that says what to mend. */
export interface GitHost {
  /** For fetching and pushing as the caller. */
  remote(): Remote;
  /** Throws unless the caller's credential is accepted and the repository is there. */
  confirmAccess(): Promise<void>;
  /** The published SSH host keys, each as `type base64`. */
  hostKeys(): Promise<string[]>;
  listDeployKeys(): Promise<DeployKey[]>;
  addReadOnlyKey(title: string, publicKey: string): Promise<void>;
  removeDeployKey(id: number): Promise<void>;
}

export function hostOf(repository: Repository, context: Context): GitHost {
  context.session.hosts?.admit({ use: "git", name: repository.host });
  return new GitHub(repository, context);
}
