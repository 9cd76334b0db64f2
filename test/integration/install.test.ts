import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { root, run } from "../support/cli.ts";
import { succeeded } from "../support/lifecycle.ts";

// Both ways install the last commit, in a folder outside the checkout.

const scratch = mkdtempSync(join(tmpdir(), "garboard-install-"));
const clone = join(scratch, "clone");
beforeAll(() => succeeded(run("git", ["clone", "--quiet", root, clone])));
afterAll(() => rmSync(scratch, { recursive: true }));

// --offline: `npm ci` has filled the cache, and tests reach nothing but loopback.
const npm = (cwd, ...args) =>
  succeeded(run("npm", [...args, "--offline", "--no-audit", "--no-fund", "--no-update-notifier"], { cwd }));

async function installed(name, source) {
  const cwd = join(scratch, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  await npm(cwd, "install", source);
  const garboard = (...args) => succeeded(run(join(cwd, "node_modules/.bin/garboard"), args, { cwd }));
  return { cwd, garboard };
}

const example = "node_modules/garboard/examples/aks-github.yaml";
const synced = /revision"?: "?main@sha1:[0-9a-f]{40}/;

test("from a git URL, the command line runs the main job", async () => {
  const { garboard } = await installed("from-git", `git+${pathToFileURL(clone)}`);
  expect((await garboard("sandbox", "run", "--", "garboard", "apply", "-f", example, "--yes")).stdout).toMatch(synced);
});

test("from npm pack, the command line and the typed library do", async () => {
  await npm(clone, "ci");
  const tarball = (await npm(clone, "pack", "--silent")).stdout.trim().split("\n").at(-1);
  const { cwd, garboard } = await installed("from-pack", join(clone, tarball));
  expect((await garboard("sandbox", "run", "--", "garboard", "apply", "-f", example, "--yes")).stdout).toMatch(synced);
  expect(
    (await garboard("sandbox", "run", "--", process.execPath, "node_modules/garboard/examples/library.mjs", example))
      .stdout,
  ).toMatch(synced);

  const program = (field) =>
    `import { load } from "garboard";\nexport const n: number = (await (await load({ files: [] })).plan()).summary.${field};\n`;
  const typeCheck = (field) => {
    writeFileSync(join(cwd, "use.ts"), program(field));
    return run(
      join(root, "node_modules/.bin/tsc"),
      ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "use.ts"],
      { cwd },
    );
  };
  expect(await typeCheck("create")).toMatchObject({ code: 0, stdout: "" });
  expect((await typeCheck("invented")).stdout).toContain("'invented' does not exist");
});
