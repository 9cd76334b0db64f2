import { execFileSync } from "node:child_process";
import { chmod, rm, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build, transform } from "esbuild";
import { noticesFor } from "./notices.mjs";
import { startUpPlugins } from "./start-up-plugins.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const output = { platform: "node", target: "node20.19", minify: true, logLevel: "warning" };

const bundle = (entryPoints, options) =>
  build({
    ...output,
    absWorkingDir: root,
    entryPoints,
    outdir: "dist",
    bundle: true,
    format: "esm",
    metafile: true,
    plugins: startUpPlugins,
    // ssh2 tries these optional native add-ons and works without them.
    external: ["*.node", "cpu-features"],
    ...options,
  });

// Bundled CommonJS packages expect both names.
const commonJsNames = [
  'import { createRequire as __createRequire } from "node:module";',
  "const require = __createRequire(import.meta.url), __dirname = import.meta.dirname;",
].join("");

await Promise.all(["dist", "code-cache"].map((folder) => rm(root + folder, { recursive: true, force: true })));

// With splitting, each dynamic import becomes a chunk, so a command loads only the doors and libraries that it uses.
const [cli, library] = await Promise.all([
  bundle({ main: "src/cli/main.ts" }, { splitting: true, outExtension: { ".js": ".cjs" }, write: false }),
  bundle({ library: "src/library/index.ts" }, { splitting: true, banner: { js: commonJsNames } }),
  bundle({ garboard: "src/cli/start/launcher.ts" }),
]);

// esbuild splits only ES modules, and Node takes compiled code only for scripts. src/cli/start/ runs these.
const asScript = {
  ...output,
  format: "cjs",
  // The warnings would be about libraries, which the first pass knows to leave out.
  logLevel: "error",
  supported: { "dynamic-import": false },
  define: { "import.meta": "importMeta" },
};
await Promise.all(
  cli.outputFiles.map(async ({ path, text }) => writeFile(path, (await transform(text, asScript)).code)),
);

await chmod(`${root}dist/garboard.js`, 0o755);
const inputs = [cli, library].flatMap(({ metafile }) => Object.keys(metafile.inputs));
await writeFile(`${root}dist/THIRD-PARTY-NOTICES.txt`, noticesFor(root, inputs));

// In a process of its own, so that V8 has the flags that a command will have.
const [compiler] = (await bundle(["src/cli/start/precompile.ts"], { write: false })).outputFiles;
execFileSync(process.execPath, ["--input-type=module", "-", `${root}dist`], { input: compiler.text });
