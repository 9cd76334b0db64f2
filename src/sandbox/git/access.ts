import type { Repository } from "./repository.ts";

export type GitProgram = "upload-pack" | "receive-pack";

export type HttpCredential = { readonly username: string; readonly password: string } | { readonly bearer: string };

export interface Refusal {
  /** For HTTPS; SSH shows only the message. */
  readonly status: number;
  readonly message: string;
}

/**
 * All that the Git transports ask of a Git host. A path has no leading slash and no `.git`,
 * and a key is `TYPE BASE64`.
 */
export interface GitAccess {
  overHttps(credential: HttpCredential | undefined, path: string, program: GitProgram): Repository | Refusal;
  knowsKey(user: string, key: string): boolean;
  overSsh(key: string, path: string, program: GitProgram): Repository | Refusal;
}

export const repositoryPath = (path: string) => path.replace(/^\/|(\.git)?\/?$/g, "");

export function httpCredential(authorization = ""): HttpCredential | undefined {
  const [, scheme, value = ""] = /^(basic|bearer) +(\S+)$/i.exec(authorization) ?? [];
  if (!scheme) return undefined;
  if (scheme.toLowerCase() === "bearer") return { bearer: value };
  const [username = "", ...password] = Buffer.from(value, "base64").toString().split(":");
  return { username, password: password.join(":") };
}
