import { generateKeyPairSync, type KeyObject, randomUUID, type X509Certificate } from "node:crypto";

export interface Federation {
  readonly issuer: string;
  readonly subject: string;
  readonly audiences: readonly string[];
}

export interface Application {
  readonly clientId: string;
  readonly secret?: string;
  readonly certificate?: X509Certificate;
  readonly federations: readonly Federation[];
}

export interface Principal {
  readonly objectId: string;
  readonly type: "ServicePrincipal" | "User" | "Group";
  readonly createdAt: number;
  readonly application?: Application;
}

/** One Entra tenant. */
export class Directory {
  readonly signingKeys = generateKeyPairSync("ec", { namedCurve: "P-256" });
  /** The keys of the outside token issuers that Entra can reach, by issuer URL. */
  readonly issuerKeys = new Map<string, KeyObject>();
  readonly #principals = new Map<string, Principal>();

  add(principal: Principal): void {
    this.#principals.set(principal.objectId, principal);
  }

  addManagedIdentity(): { principalId: string; clientId: string } {
    const [objectId, clientId] = [randomUUID(), randomUUID()];
    this.add({ objectId, type: "ServicePrincipal", createdAt: Date.now(), application: { clientId, federations: [] } });
    return { principalId: objectId, clientId };
  }

  remove(objectId: string): void {
    this.#principals.delete(objectId);
  }

  byObjectId(objectId: string): Principal | undefined {
    return this.#principals.get(objectId.toLowerCase());
  }

  byClientId(clientId: string): Principal | undefined {
    return [...this.#principals.values()].find(({ application }) => application?.clientId === clientId.toLowerCase());
  }
}
