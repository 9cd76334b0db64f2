// Builds the provider as one file that needs no Node, from the Node that runs this script, and so for this platform.
// Usage: node scripts/build-executable.mjs [MIRROR]
import { execFileSync } from "node:child_process";
import { chmod, copyFile, mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { inject } from "postject";

const root = fileURLToPath(new URL("..", import.meta.url));
const mirror = process.argv[2] ?? join(root, "release");
const work = await mkdtemp(join(tmpdir(), "garboard-executable-"));
const fuse = "NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2";
const codesign = (...args) => process.platform === "darwin" && execFileSync("codesign", args);

try {
  // A single executable runs one CommonJS script.
  await build({
    absWorkingDir: root,
    entryPoints: ["src/terraform/main.ts", "src/terraform/mirror.ts"],
    outdir: work,
    outExtension: { ".js": ".cjs" },
    bundle: true,
    platform: "node",
    minifyWhitespace: true,
    minifySyntax: true,
    external: ["*.node", "cpu-features"],
    define: { "import.meta.url": "__filename" },
    logLevel: "warning",
  });
  const settings = { main: "main.cjs", output: "main.blob", disableExperimentalSEAWarning: true };
  await writeFile(join(work, "sea.json"), JSON.stringify(settings));
  execFileSync(process.execPath, ["--experimental-sea-config", "sea.json"], { cwd: work, stdio: "pipe" });

  const { programIn } = createRequire(import.meta.url)(join(work, "mirror.cjs"));
  const program = programIn(mirror) + (process.platform === "win32" ? ".exe" : "");
  await rm(dirname(program), { recursive: true, force: true });
  await mkdir(dirname(program), { recursive: true });
  await copyFile(process.execPath, program);
  await chmod(program, 0o755);
  codesign("--remove-signature", program);
  const blob = await readFile(join(work, settings.output));
  await inject(program, "NODE_SEA_BLOB", blob, { sentinelFuse: fuse, machoSegmentName: "NODE_SEA" });
  codesign("--sign", "-", program);
  console.log(program);
} finally {
  await rm(work, { recursive: true, force: true });
}
