import { cpSync, mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { compileChunk, nodeBuild } from "../../src/cli/start/code-cache.ts";
import { root, run } from "../support/cli.ts";

test("V8 takes the code that the build compiled", () => {
  expect(readFileSync(`${root}code-cache/${nodeBuild.file}`, "utf8")).toBe(nodeBuild.text);
  const script = compileChunk(`${root}dist/main.cjs`, readFileSync(`${root}code-cache/main.cjs.bin`));
  expect(script.cachedDataRejected).toBe(false);
});

test("a command runs the same with a damaged cache, another Node's, or none", async () => {
  const copy = mkdtempSync(join(tmpdir(), "garboard-test-"));
  onTestFinished(() => rmSync(copy, { recursive: true }));
  for (const name of ["dist", "code-cache", "package.json"]) cpSync(root + name, join(copy, name), { recursive: true });
  for (const change of [
    () => truncateSync(join(copy, "code-cache/main.cjs.bin"), 1000),
    () => writeFileSync(join(copy, "code-cache", nodeBuild.file), "[]"),
    () => rmSync(join(copy, "code-cache"), { recursive: true }),
  ]) {
    change();
    const args = [join(copy, "dist/garboard.js"), "validate", "-f", "examples/aks-github.yaml"];
    expect(await run(process.execPath, args)).toMatchObject({ code: 0, stdout: "3 manifests, no problems.\n" });
  }
});
