import { createHash, type KeyObject, randomUUID, sign } from "node:crypto";
import { newRsaKeys } from "../../core/rsa.ts";
import { tenancyId, userId } from "../tenancy.ts";

const sessionSeconds = 3600;
const encoded = (part: object) => Buffer.from(JSON.stringify(part)).toString("base64url");

/** The one user's key, which serves both as an API key and as the key of its sessions. */
export class Credentials {
  readonly fingerprint: string;
  readonly #sessionEnds = new Map<string, number>();

  private constructor(
    readonly publicKey: KeyObject,
    readonly privateKey: KeyObject,
  ) {
    const digest = createHash("md5").update(publicKey.export({ type: "spki", format: "der" }));
    this.fingerprint = digest.digest("hex").replace(/..(?!$)/g, "$&:");
  }

  static async create(): Promise<Credentials> {
    const { publicKey, privateKey } = await newRsaKeys();
    return new Credentials(publicKey, privateKey);
  }

  newSessionToken(): string {
    const iat = Math.floor(Date.now() / 1000);
    const exp = iat + sessionSeconds;
    const jwk = JSON.stringify(this.publicKey.export({ format: "jwk" }));
    const claims = { sub: userId, tenant: tenancyId, ptype: "user", iat, exp, jti: randomUUID(), jwk };
    const content = `${encoded({ alg: "RS256", kid: "sandbox" })}.${encoded(claims)}`;
    const token = `${content}.${sign("sha256", Buffer.from(content), this.privateKey).toString("base64url")}`;
    this.#sessionEnds.set(token, exp * 1000);
    return token;
  }

  knows(keyId: string): boolean {
    if (keyId.startsWith("ST$")) return (this.#sessionEnds.get(keyId.slice(3)) ?? 0) > Date.now();
    return keyId === `${tenancyId}/${userId}/${this.fingerprint}`;
  }
}
