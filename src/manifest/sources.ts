import { createReadStream } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { messageOf, ProblemError } from "../common/problem.ts";
import { limits, pastLimit } from "./limits.ts";

export interface Source {
  readonly file: string;
  readonly text: string;
}

const standardInput = "-";

/** The files that a `-f` names: the path itself, or a folder's own YAML and JSON files in name order. */
export async function filesAt(path: string): Promise<string[]> {
  if (path === standardInput) return [path];
  const info = await stat(path).catch((error: unknown) => {
    throw unreadable(path, messageOf(error));
  });
  if (!info.isDirectory()) return [path];
  const names = (await readdir(path)).filter((name) => /^[^.].*\.(ya?ml|json)$/i.test(name));
  if (names.length === 0) throw unreadable(path, "The folder has no .yaml, .yml or .json file of its own.");
  return names.sort().map((name) => join(path, name));
}

/** Equal for two paths to one file, so that a file named twice is read once. */
export function identityOf(file: string): Promise<string> {
  return realpath(file).catch(() => file);
}

export async function readSource(path: string): Promise<Source> {
  const file = path === standardInput ? "<stdin>" : path;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === standardInput ? process.stdin : createReadStream(path)) {
      size += chunk.length;
      if (size > limits.bytes) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw unreadable(file, messageOf(error));
  }
  if (size > limits.bytes) throw pastLimit("is larger than 4 MiB", "Split it into several files.", { file });
  return { file, text: legacyHookDecode(Buffer.concat(chunks), "utf-8") };
}

function unreadable(file: string, cause: string): ProblemError {
  const fix = "Give -f a manifest file, a folder of them, or - for standard input.";
  return new ProblemError({ code: "input-unreadable", message: `No manifest can be read from ${file}.`, cause, fix });
}
