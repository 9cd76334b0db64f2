import { chmod, rm } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));

await rm(`${root}dist`, { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints: { garboard: "src/cli/main.ts", library: "src/library/index.ts" },
  outdir: "dist",
  bundle: true,
  // Each dynamic import becomes a chunk, so a command loads only the doors and clouds that it uses.
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  minifyWhitespace: true,
  minifySyntax: true,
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
