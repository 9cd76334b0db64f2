import { createInterface } from "node:readline";
import { ProblemError } from "../common/problem.ts";

/** Returns only when a person at a terminal has agreed. */
export async function confirm(verb: string): Promise<void> {
  const code = "not-confirmed";
  if (!process.stdin.isTTY || !process.stderr.isTTY || process.stdin.readableEnded) {
    const message = "Nothing was changed: there is no terminal to confirm the plan on.";
    throw new ProblemError({ code, message, fix: `Add --yes to ${verb} it without being asked.` });
  }
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close the prompt, which is a no.
  const answer = await new Promise<string>((resolve) => {
    terminal.once("close", () => resolve("")).question(`\nType yes to ${verb}: `, resolve);
  });
  terminal.close();
  if (/^y(es)?$/i.test(answer.trim())) return;
  throw new ProblemError({ code, message: "Nothing was changed.", fix: "Run it again and answer yes to go ahead." });
}
