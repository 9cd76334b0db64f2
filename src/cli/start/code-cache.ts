import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";

// Optimising the HTTP parser's WebAssembly costs more time and memory than a command could win back.
// It is set here because V8 takes compiled code only under the flags that it was compiled with.
setFlagsFromString("--liftoff-only");

/** Beside the bundle and not in it, since the bundle is the same on every machine. */
export const cacheFolder = (bundle: string) => join(bundle, "..", "code-cache");

/** V8 checks little more than its own version, so the cache names the very build of Node that made it. */
export const nodeBuild = {
  file: "node.json",
  text: JSON.stringify([process.platform, process.versions, process.config]),
};

/** The script's value is a function with the parameters of a CommonJS module. */
export function compileChunk(filename: string, cachedData?: Buffer): Script {
  const source = `(function (module, require, importMeta, __dirname) { "use strict"; ${readFileSync(filename, "utf8")}\n})`;
  return new Script(source, { filename, cachedData });
}
