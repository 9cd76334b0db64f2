import { createHash, type KeyObject, sign } from "node:crypto";
import type { Credential, HttpRequest } from "../../net/http.ts";

export interface SigningKey {
  readonly keyId: string;
  readonly key: KeyObject;
}

type Signable = Pick<HttpRequest, "method" | "url" | "body">;

/** The headers that prove a request to OCI, in version 1 of its HTTP signature scheme. */
export function signedHeaders({ method, url, body = "" }: Signable, { keyId, key }: SigningKey, at = new Date()) {
  const { host, pathname, search } = new URL(url);
  const date = at.toUTCString();
  const content = ["POST", "PUT", "PATCH"].includes(method) && {
    "content-type": "application/json",
    "content-length": String(Buffer.byteLength(body)),
    "x-content-sha256": createHash("sha256").update(body).digest("base64"),
  };
  const covered = { date, "(request-target)": `${method.toLowerCase()} ${pathname}${search}`, host, ...content };
  const lines = Object.entries(covered).map(([name, value]) => `${name}: ${value}`);
  const signature = sign("sha256", Buffer.from(lines.join("\n")), key).toString("base64");
  const names = Object.keys(covered).join(" ");
  const authorization = `Signature version="1",keyId="${keyId}",algorithm="rsa-sha256",headers="${names}",signature="${signature}"`;
  return { date, ...content, authorization };
}

export function signingCredential(url: string, key: () => SigningKey | Promise<SigningKey>): Credential {
  return { origin: url, headers: async (request) => signedHeaders(request, await key()) };
}
