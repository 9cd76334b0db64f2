import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Environment } from "../common/environment.ts";
import type { Context } from "../engine/session.ts";
import { gitFault } from "./faults.ts";
import { admitRemote } from "./host-admission.ts";

const timeoutMs = 10 * 60_000;
const mostOutputBytes = 32 * 1024 * 1024;
// Only what finds the program, the proxy and the trust roots. GIT_TRACE, GIT_DIR, askpass and the like stay out.
const inherited = /^(PATH|SYSTEMROOT|(HTTPS|ALL|NO)_PROXY|GIT_(EXEC_PATH|SSL_CAINFO|SSL_CAPATH)|SSL_CERT_(FILE|DIR))$/i;

export interface Remote {
  readonly url: string;
  /** The value of the Authorization header. */
  readonly authorization: string;
}

/** Runs git in a scratch repository and resolves with its output. */
export type Git = (args: readonly string[], input?: string) => Promise<string>;

export function basicRemote(url: string, user: string, password: string, { session }: Context): Remote {
  return {
    url,
    authorization: `Basic ${session.redactor.hide(Buffer.from(`${user}:${password}`).toString("base64"))}`,
  };
}

/** The repository is bare: with no working tree, no link or filter in a commit can touch this machine. */
export async function withScratchRepository<Result>(
  remote: Remote,
  context: Context,
  work: (git: Git) => Promise<Result>,
): Promise<Result> {
  const pinned = await admitRemote(remote.url, context.session);
  const folder = await mkdtemp(join(tmpdir(), "garboard-git-"));
  const env = environmentFor(folder, remote, context.session.env, pinned);
  const git: Git = (args, input = "") =>
    new Promise((resolve, reject) => {
      const { signal } = context;
      signal.throwIfAborted();
      const options = { cwd: folder, env, signal, timeout: timeoutMs, maxBuffer: mostOutputBytes };
      const child = execFile("git", args, options, (error, stdout, stderr) => {
        // Only a Git host gets as far as a push. Before that, git repeats any server's error page after "remote:".
        const said = context.session.hosts && args[0] !== "push" ? stderr.replace(/^remote:.*$/gm, "") : stderr;
        if (!error) resolve(stdout);
        else reject(signal.aborted ? signal.reason : gitFault(remote.url, error, said));
      });
      // A git that fails early closes its input; its exit status tells why.
      child.stdin?.on("error", () => {}).end(input);
    });
  try {
    await git(["init", "--quiet", "--bare", "--template="]);
    return await work(git);
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** Settings travel in the environment, so the token is in no argument, URL or file. */
function environmentFor(
  folder: string,
  remote: Remote,
  outer: Environment,
  pinned: Record<string, string>,
): Environment {
  const settings = Object.entries({
    ...pinned,
    [`http.${remote.url}.extraHeader`]: `Authorization: ${remote.authorization}`,
    "http.followRedirects": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "user.name": "Garboard",
    "user.email": "garboard@garboard.invalid",
  });
  return {
    ...Object.fromEntries(Object.entries(outer).filter(([name]) => inherited.test(name))),
    HOME: folder,
    LC_ALL: "C",
    GIT_DIR: folder,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_ALLOW_PROTOCOL: "https",
    GIT_LITERAL_PATHSPECS: "1",
    GIT_TERMINAL_PROMPT: "0",
    GIT_CONFIG_COUNT: String(settings.length),
    ...Object.fromEntries(
      settings.flatMap(([key, value], at) => [
        [`GIT_CONFIG_KEY_${at}`, key],
        [`GIT_CONFIG_VALUE_${at}`, value],
      ]),
    ),
  };
}
