import { ProblemError } from "../common/problem.ts";
import type { Position } from "../engine/manifest.ts";

/** For each input file. docs/manifests.md states them. */
export const limits = {
  bytes: 4 * 1024 * 1024,
  nesting: 64,
  aliases: 1000,
  keysInMapping: 1000,
  /** In one document, once its aliases are expanded. */
  values: 200_000,
} as const;

export function pastLimit(what: string, fix: string, position: Position): ProblemError {
  return new ProblemError({ code: "input-too-large", message: `${position.file} ${what}.`, fix, ...position });
}
