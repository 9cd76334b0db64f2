// The last step of the build. Its argument is the bundle's folder.
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { cacheFolder, compileChunk, nodeBuild } from "./code-cache.ts";

const [, , bundle = ""] = process.argv;
const folder = cacheFolder(bundle);
mkdirSync(folder);
for (const name of readdirSync(bundle).filter((file) => file.endsWith(".cjs"))) {
  // V8 would leave each function until its first call.
  setFlagsFromString("--no-lazy");
  const script = compileChunk(join(bundle, name));
  setFlagsFromString("--lazy");
  writeFileSync(join(folder, `${name}.bin`), script.createCachedData());
}
writeFileSync(join(folder, nodeBuild.file), nodeBuild.text);
