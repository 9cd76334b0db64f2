import { chmod, rm, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { noticesFor } from "./notices.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));

// `import { z }` defeats tree shaking, and zod's translations are a large part of what every command would parse.
const englishOnly = {
  name: "zod in English only",
  setup(bundler) {
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    }));
  },
};

await rm(`${root}dist`, { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: { garboard: "src/cli/main.ts", library: "src/library/index.ts" },
  outdir: "dist",
  bundle: true,
  // Each dynamic import becomes a chunk, so a command loads only the doors and clouds that it uses.
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  minify: true,
  metafile: true,
  plugins: [englishOnly],
  // ssh2 tries these optional native add-ons and works without them.
  external: ["*.node", "cpu-features"],
  // Bundled CommonJS packages expect both names.
  banner: {
    js: [
      'import { createRequire as __createRequire } from "node:module";',
      "const require = __createRequire(import.meta.url), __dirname = import.meta.dirname;",
    ].join(""),
  },
  logLevel: "warning",
});
await chmod(`${root}dist/garboard.js`, 0o755);
await writeFile(`${root}dist/THIRD-PARTY-NOTICES.txt`, noticesFor(root, Object.keys(metafile.inputs)));
