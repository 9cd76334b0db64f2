import { createHash, createPrivateKey, createPublicKey, generateKeyPair, type JsonWebKey } from "node:crypto";
import { promisify } from "node:util";

export const keyAlgorithms = ["ed25519", "ecdsa", "rsa"] as const;
export type KeyAlgorithm = (typeof keyAlgorithms)[number];

export interface PublicKey {
  readonly algorithm: KeyAlgorithm;
  /** `type base64`, as in authorized_keys. */
  readonly line: string;
}

const generate = promisify(generateKeyPair);
const generators = {
  ed25519: () => generate("ed25519"),
  ecdsa: () => generate("ec", { namedCurve: "P-384" }),
  rsa: () => generate("rsa", { modulusLength: 4096 }),
};

/** PKCS#8 PEM, as Flux makes it. */
export async function generatePrivateKey(algorithm: KeyAlgorithm): Promise<string> {
  const { privateKey } = await generators[algorithm]();
  return privateKey.export({ type: "pkcs8", format: "pem" }).toString();
}

/** Undefined when the text is not a private key in PKCS#8, PKCS#1 or SEC 1 form. */
export function publicKeyOf(privateKey: string): PublicKey | undefined {
  try {
    return fromJwk(createPublicKey(createPrivateKey(privateKey)).export({ format: "jwk" }));
  } catch {
    return undefined;
  }
}

/** As `ssh-keygen -l` and GitHub show it. A comment after the key does not count. */
export function fingerprintOf(line: string): string {
  const blob = Buffer.from(line.trim().split(/\s+/)[1] ?? "", "base64");
  return `SHA256:${createHash("sha256").update(blob).digest("base64").replace(/=+$/, "")}`;
}

export function knownHostsFor(host: string, port: number, keys: readonly string[]): string {
  const name = port === 22 ? host : `[${host}]:${port}`;
  return keys.map((key) => `${name} ${key}\n`).join("");
}

// The wire formats are in RFC 4253 (RSA), RFC 5656 (ECDSA) and RFC 8709 (Ed25519).
function fromJwk({ kty, crv = "", n, e, x, y }: JsonWebKey): PublicKey | undefined {
  if (kty === "RSA") return encode("rsa", "ssh-rsa", positive(bytes(e)), positive(bytes(n)));
  if (crv === "Ed25519") return encode("ed25519", "ssh-ed25519", bytes(x));
  if (!crv.startsWith("P-")) return undefined;
  const curve = `nistp${crv.slice(2)}`;
  return encode("ecdsa", `ecdsa-sha2-${curve}`, Buffer.from(curve), Buffer.concat([Buffer.of(4), bytes(x), bytes(y)]));
}

const bytes = (text = "") => Buffer.from(text, "base64url");
const positive = (number: Buffer) => (number.readInt8(0) < 0 ? Buffer.concat([Buffer.of(0), number]) : number);

function encode(algorithm: KeyAlgorithm, type: string, ...fields: Buffer[]): PublicKey {
  const parts = [Buffer.from(type), ...fields].flatMap((field) => {
    const length = Buffer.alloc(4);
    length.writeUInt32BE(field.length);
    return [length, field];
  });
  return { algorithm, line: `${type} ${Buffer.concat(parts).toString("base64")}` };
}
