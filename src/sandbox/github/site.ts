import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { GitAccess, GitProgram, HttpCredential, Refusal } from "../git/access.ts";
import { lazyHostKeys } from "../git/host-keys.ts";
import { Repository } from "../git/repository.ts";

export interface SiteAddress {
  readonly host: string;
  readonly apiUrl: string;
  /** Each as `HOST:PORT`. */
  readonly sshEndpoints: readonly string[];
  readonly tokenVariable: string;
  readonly enterprise: boolean;
}

export interface DeployKey {
  readonly id: number;
  readonly key: string;
  readonly title: string;
  readonly readOnly: boolean;
  readonly createdAt: string;
}

export interface HostedRepository {
  readonly id: number;
  readonly owner: string;
  readonly name: string;
  readonly storage: Repository;
  readonly deployKeys: Map<number, DeployKey>;
}

export const organization = "acme";
export const login = "acme-admin";

/** The state of one GitHub installation, and who may reach its repositories with Git. */
export class Site implements GitAccess {
  readonly address: SiteAddress;
  readonly token = `ghp_${randomBytes(18).toString("hex")}`;
  readonly hostKeys = lazyHostKeys();
  readonly repositories = new Map<string, HostedRepository>();
  #lastId = 1000;

  constructor(address: SiteAddress) {
    this.address = address;
  }

  nextId(): number {
    return ++this.#lastId;
  }

  async addRepository(directory: string, name: string): Promise<void> {
    const path = `${organization}/${name}`;
    const storage = await Repository.withReadme(join(directory, this.address.host, `${path}.git`), `# ${name}\n`);
    this.repositories.set(path, { id: this.nextId(), owner: organization, name, storage, deployKeys: new Map() });
  }

  repository(path: string): HostedRepository | undefined {
    return this.repositories.get(path.toLowerCase());
  }

  findKey(key: string): { repository: HostedRepository; deployKey: DeployKey } | undefined {
    for (const repository of this.repositories.values()) {
      const deployKey = [...repository.deployKeys.values()].find((candidate) => candidate.key === key);
      if (deployKey) return { repository, deployKey };
    }
    return undefined;
  }

  overHttps(credential: HttpCredential | undefined, path: string): Repository | Refusal {
    if (!credential) return { status: 401, message: "Repository not found." };
    if ("bearer" in credential || ![credential.password, credential.username].includes(this.token)) {
      const message = "Invalid username or token. Password authentication is not supported for Git operations.";
      return { status: 401, message };
    }
    return this.repository(path)?.storage ?? { status: 404, message: "Repository not found." };
  }

  knowsKey(user: string, key: string): boolean {
    return user === "git" && this.findKey(key) !== undefined;
  }

  overSsh(key: string, path: string, program: GitProgram): Repository | Refusal {
    const found = this.findKey(key);
    if (!found || found.repository !== this.repository(path)) {
      return { status: 404, message: "ERROR: Repository not found." };
    }
    if (program === "receive-pack" && found.deployKey.readOnly) {
      return { status: 403, message: "ERROR: The key you are authenticating with has been marked as read only." };
    }
    return found.repository.storage;
  }
}
