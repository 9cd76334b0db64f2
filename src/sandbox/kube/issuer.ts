import { generateKeyPairSync } from "node:crypto";
import { signJwt } from "../core/jwt.ts";

/** Signs one cluster's service-account tokens. */
export class Issuer {
  readonly keys = generateKeyPairSync("ec", { namedCurve: "P-256" });

  constructor(readonly url = "https://kubernetes.default.svc.cluster.local") {}

  token(namespace: string, account: string, audience = this.url): string {
    const claims = { iss: this.url, sub: `system:serviceaccount:${namespace}:${account}`, aud: [audience] };
    return signJwt(claims, 3600, this.keys.privateKey);
  }
}
