#!/usr/bin/env node
// Compiling is most of a short command's time, and Node 20 keeps no compiled code. This runs the bundle's chunks
// with the code that the build compiled, where it was built by this very Node.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { cacheFolder, compileChunk, nodeBuild } from "./code-cache.ts";

const bundle = import.meta.dirname;
const nodeRequire = createRequire(import.meta.url);
const chunks = new Map<string, { exports: unknown }>();

function cached(name: string): Buffer | undefined {
  const path = join(cacheFolder(bundle), name);
  return existsSync(path) ? readFileSync(path) : undefined;
}

const cacheFits = cached(nodeBuild.file)?.toString() === nodeBuild.text;

function load(name: string): unknown {
  if (!/^\.\/[^/]+\.cjs$/.test(name)) return nodeRequire(name);
  const known = chunks.get(name);
  if (known) return known.exports;
  const chunk = { exports: {} };
  const script = compileChunk(join(bundle, name), cacheFits ? cached(`${name}.bin`) : undefined);
  script.runInThisContext()(chunk, load, import.meta, bundle);
  chunks.set(name, chunk);
  return chunk.exports;
}

await (load("./main.cjs") as typeof import("../main.ts")).main();
