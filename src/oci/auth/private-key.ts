import { createHash, createPrivateKey, createPublicKey, type KeyObject } from "node:crypto";
import { incomplete } from "./principal.ts";

export function privateKeyFrom(pem: string, passphrase: string | undefined, where: string): KeyObject {
  // CI systems often hold a key on one line. An empty pass phrase keeps OpenSSL from prompting.
  const key = attempt(() => createPrivateKey({ key: pem.replaceAll("\\n", "\n"), passphrase: passphrase ?? "" }));
  if (key?.asymmetricKeyType === "rsa") return key;
  if (!key && pem.includes("ENCRYPTED")) {
    throw incomplete(
      `The private key of ${where} is encrypted, and the pass phrase is ${passphrase ? "wrong" : "missing"}.`,
      "Set pass_phrase in the profile, or OCI_CLI_PASSPHRASE.",
    );
  }
  throw incomplete(`The key of ${where} is not an RSA private key in PEM.`, "Give the private half of the API key.");
}

/** The name under which OCI knows an API key. */
export function fingerprintOf(key: KeyObject): string {
  const der = createPublicKey(key).export({ type: "spki", format: "der" });
  return createHash("md5")
    .update(der)
    .digest("hex")
    .replace(/..(?!$)/g, "$&:");
}

function attempt<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch {
    return undefined;
  }
}
