import { generateKeyPair } from "node:crypto";
import { promisify } from "node:util";

export interface HostKey {
  /** In OpenSSH's format. */
  readonly privateKey: string;
  /** `TYPE BASE64`. */
  readonly publicKey: string;
  /** SHA-256, in base64 without padding. */
  readonly fingerprint: string;
  readonly algorithm: string;
}

const generate = promisify(generateKeyPair);

/** Made by node:crypto, because about one in 256 of the ed25519 keys that ssh2 makes is corrupt. */
async function createHostKeys(): Promise<HostKey[]> {
  const [{ default: sshpk }, ...pairs] = await Promise.all([
    import("sshpk"),
    generate("ed25519", undefined),
    generate("ec", { namedCurve: "P-256" }),
    generate("rsa", { modulusLength: 2048 }),
  ]);
  return pairs.map((pair) => {
    const key = sshpk.parsePrivateKey(pair.privateKey.export({ type: "pkcs8", format: "pem" }), "pkcs8");
    return {
      privateKey: key.toString("openssh"),
      publicKey: key.toPublic().toString("ssh").split(" ", 2).join(" "),
      fingerprint: key.fingerprint("sha256").toString().replace("SHA256:", ""),
      algorithm: key.type,
    };
  });
}

/** A host's keys, made at first use so that a sandbox that never speaks SSH does not pay for them. */
export function lazyHostKeys(): () => Promise<HostKey[]> {
  let keys: Promise<HostKey[]> | undefined;
  return () => {
    keys ??= createHostKeys();
    return keys;
  };
}
