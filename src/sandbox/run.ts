import { type ChildProcess, spawn } from "node:child_process";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { type Sandbox, type SandboxOptions, startSandbox } from "./start.ts";

type Ending = number | NodeJS.Signals;

const relayed = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

/**
 * Starts a sandbox, runs the command inside, cleans up, and ends this process as the command ended.
 * `prepare` may change the sandbox first, and gives the command its standard input.
 */
export async function runInSandbox(
  options: SandboxOptions,
  command: string,
  args: readonly string[],
  prepare?: (sandbox: Sandbox) => Promise<string>,
): Promise<never> {
  let child: ChildProcess | undefined;
  let early: NodeJS.Signals | undefined;
  const relay = (signal: NodeJS.Signals) => {
    if (!child) early = signal;
    else if (!sentByTerminal(signal)) child.kill(signal);
  };
  for (const signal of relayed) process.on(signal, relay);
  const sandbox = await startSandbox(options);
  // Even a crash of the sandbox must not leave the command running, or the folder behind.
  process.once("uncaughtException", (error) => {
    process.stderr.write(`The sandbox failed: ${error.stack}\n`);
    child?.kill();
    void sandbox.stop().finally(() => process.exit(1));
  });
  let ending: Ending | undefined;
  try {
    const input = await prepare?.(sandbox);
    ending = early;
    if (ending === undefined) {
      child = spawn(command, args, {
        env: sandbox.environment,
        stdio: [prepare ? "pipe" : "inherit", "inherit", "inherit"],
      });
      child.stdin?.on("error", () => {}).end(input);
      ending = await endOf(child, command);
    }
  } finally {
    await sandbox.stop();
  }
  for (const signal of relayed) process.off(signal, relay);
  return endAs(ending);
}

// A terminal signals the whole process group, and a second copy would count as a second Ctrl-C.
const sentByTerminal = (signal: NodeJS.Signals) => ["SIGINT", "SIGQUIT"].includes(signal) && [0, 1, 2].some(isatty);

function endOf(child: ChildProcess, command: string): Promise<Ending> {
  return new Promise((resolve) => {
    child.on("exit", (code, signal) => resolve(signal ?? code ?? 1));
    child.on("error", (error: NodeJS.ErrnoException) => {
      const missing = error.code === "ENOENT";
      const cause = missing ? "no such program. Check its name and PATH" : error.message;
      process.stderr.write(`error: Cannot run "${command}": ${cause}.\n`);
      resolve(missing ? 127 : 126);
    });
  });
}

function endAs(ending: Ending): never {
  if (typeof ending === "number") process.exit(ending);
  process.kill(process.pid, ending);
  // Reached for the signals that Node ignores, such as SIGPIPE.
  process.exit(128 + constants.signals[ending]);
}
