import { constants, type KeyObject, sign, verify } from "node:crypto";
import { z } from "zod";
import { parseJson } from "../../core/json.ts";

const header = z.looseObject({ alg: z.string() });
const claims = z.looseObject({
  iss: z.string(),
  sub: z.string(),
  aud: z.union([z.string(), z.array(z.string())]),
  exp: z.number(),
});

const headerAndClaims = z.tuple([header, claims]);

export interface Jwt {
  readonly header: z.infer<typeof header>;
  readonly claims: z.infer<typeof claims>;
  readonly audiences: readonly string[];
  readonly expired: boolean;
  signedBy(key: KeyObject): boolean;
}

const es256 = { dsaEncoding: "ieee-p1363" } as const;
const algorithms = new Map<string, object>([
  ["ES256", es256],
  ["RS256", { padding: constants.RSA_PKCS1_PADDING }],
  ["PS256", { padding: constants.RSA_PKCS1_PSS_PADDING }],
]);

export function signJwt(content: object, lifetimeSeconds: number, key: KeyObject): string {
  const now = Math.floor(Date.now() / 1000);
  const parts = [
    { typ: "JWT", alg: "ES256" },
    { ...content, iat: now, nbf: now, exp: now + lifetimeSeconds },
  ];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${sign("sha256", Buffer.from(signed), { key, ...es256 }).toString("base64url")}`;
}

/** Undefined when the text is not a JWT. Nothing in it is to be trusted before `signedBy`. */
export function readJwt(text: string): Jwt | undefined {
  const [first = "", second = "", signature, ...rest] = text.split(".");
  const decoded = [first, second].map((part) => parseJson(Buffer.from(part, "base64url")));
  const parsed = headerAndClaims.safeParse(decoded).data;
  if (!parsed || signature === undefined || rest.length > 0) return undefined;
  const options = algorithms.get(parsed[0].alg);
  return {
    header: parsed[0],
    claims: parsed[1],
    audiences: [parsed[1].aud].flat(),
    expired: parsed[1].exp * 1000 <= Date.now(),
    signedBy: (key) =>
      options !== undefined &&
      (key.asymmetricKeyType === "ec") === (options === es256) &&
      verify("sha256", Buffer.from(`${first}.${second}`), { key, ...options }, Buffer.from(signature, "base64url")),
  };
}
