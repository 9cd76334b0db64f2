import { readFile } from "node:fs/promises";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { messageOf } from "../../common/problem.ts";
import { usageProblem } from "../targets.ts";
import type { BootstrapFlags, Subcommand } from "./flags.ts";

export type Keys = Readonly<Record<string, string | undefined>>;

/** The content of the Secrets that the flags stand for, by the end of each one's name. */
export type Secrets = Readonly<Partial<Record<"git" | "ca" | "signing" | "registry", Keys>>>;

export async function secretsFor(subcommand: Subcommand, flags: BootstrapFlags): Promise<Secrets> {
  const git = subcommand === "git" ? await gitLogin(flags) : undefined;
  const [username, ...password] = flags.registryCreds?.split(":") ?? [];
  return {
    git,
    ca: flags.caFile ? { "ca.crt": await readText(flags.caFile) } : undefined,
    signing: await signingKey(flags, git),
    registry: flags.registryCreds ? { username, password: password.join(":") } : undefined,
  };
}

async function gitLogin({
  privateKeyFile,
  username = "git",
  withBearerToken,
  url = "",
  ...flags
}: BootstrapFlags): Promise<Keys> {
  const password = flags.password || process.env.GIT_PASSWORD || undefined;
  if (privateKeyFile) return { identity: await readText(privateKeyFile), password };
  if (!/^https?:/.test(url)) {
    throw usageProblem(
      "An SSH URL needs a key, and no SSH agent is asked.",
      "Add --private-key-file, or use the https:// URL.",
    );
  }
  if (!password && !flags.export) throw usageProblem("There is no password.", "Set GIT_PASSWORD, or add --password.");
  return withBearerToken ? { bearerToken: password ?? "" } : { username, password: password ?? "" };
}

async function signingKey(flags: BootstrapFlags, git: Keys | undefined): Promise<Keys | undefined> {
  const { gpgKeyRing, sshSigningKeyFile, sshSigningReusePrivateKey: reuses } = flags;
  if ([gpgKeyRing, sshSigningKeyFile, reuses].filter(Boolean).length > 1 || (reuses && !git?.identity)) {
    const fix =
      "Give one of --gpg-key-ring, --ssh-signing-key-file and, with `git --private-key-file`, --ssh-signing-reuse-private-key.";
    throw usageProblem("The flags do not name exactly one signing key.", fix);
  }
  // A key ring may be binary.
  if (gpgKeyRing) return { "git.asc": (await read(gpgKeyRing)).toString("base64"), passphrase: flags.gpgPassphrase };
  if (sshSigningKeyFile) return { identity: await readText(sshSigningKeyFile), password: flags.sshSigningPassword };
  return reuses ? git : undefined;
}

const readText = async (path: string) => legacyHookDecode(await read(path), "utf-8");

function read(path: string): Promise<Buffer> {
  return readFile(path).catch((error: unknown) => {
    throw usageProblem(`${path} cannot be read: ${messageOf(error)}`, "Check the path.");
  });
}
