import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { TransientError } from "../../../src/common/problem.ts";
import { Clone } from "../../../src/git/clone.ts";
import { gitFault, LostRaceError, UnknownCommitError } from "../../../src/git/faults.ts";

const root = mkdtempSync(join(tmpdir(), "garboard-test-"));
afterAll(() => rmSync(root, { recursive: true }));

const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
const gitIn = (cwd, args, input = "") =>
  execFileSync("git", [...identity, ...args], { cwd, env, input, encoding: "utf8", stdio: "pipe" });

function repository(...options) {
  const folder = mkdtempSync(join(root, "repository-"));
  gitIn(folder, ["init", "-q", "-b", "main", ...options]);
  return folder;
}

const by = (message) => ({ message, author: { name: "Test", email: "test@example.com" } });

function cloneOf(folder) {
  const [scratch, url] = [repository("--bare"), `file://${folder}`];
  const git = async (args, input) => {
    try {
      return gitIn(scratch, args, input);
    } catch (error) {
      throw gitFault(url, error, error.stderr);
    }
  };
  return new Clone(git, { url }, { http: { assertMayWrite() {} } });
}

test("the first commit starts an empty repository, and of two on one parent the second loses", async () => {
  const remote = repository("--bare");
  const [first, second] = [cloneOf(remote), cloneOf(remote)];
  expect(await first.head("main")).toBeUndefined();
  await first.push("main", undefined, new Map([["grüne wiese/a.yaml", "a\n"]]), by("One"));
  await expect(second.push("main", undefined, new Map([["b.yaml", "b\n"]]), by("Two"))).rejects.toThrow(LostRaceError);
  const head = await second.head("main");
  await second.fetch(head, "main");
  await second.push("main", head, new Map([["b.yaml", "b\n"]]), by("Two"));
  expect(await second.readFolder(head, "grüne wiese", () => true)).toEqual(new Map([["a.yaml", "a\n"]]));
  expect(gitIn(remote, ["ls-tree", "-rz", "--name-only", "main"])).toBe("b.yaml\0grüne wiese/a.yaml\0");
  await expect(second.head("mian")).rejects.toMatchObject({ problems: [{ fix: expect.stringContaining('"main"') }] });
  await expect(second.fetch("1".repeat(40), "main")).rejects.toThrow(UnknownCommitError);
});

test("a link or a file on the way is neither followed nor replaced", async () => {
  const remote = repository();
  for (const path of ["plain/flux/sync.yaml", "file", "folder/sync.yaml/inner"]) {
    mkdirSync(dirname(join(remote, path)), { recursive: true });
    writeFileSync(join(remote, path), "text");
  }
  symlinkSync("plain", join(remote, "link"));
  symlinkSync("flux/sync.yaml", join(remote, "plain/sync.yaml"));
  gitIn(remote, ["add", "."]);
  gitIn(remote, ["commit", "-qm", "Start"]);
  const clone = cloneOf(remote);
  const head = await clone.head("main");
  await clone.fetch(head, "main");
  await clone.assertRoomFor(head, ["plain/flux/sync.yaml", "plain/new/sync.yaml", "new/sync.yaml"]);
  for (const [path, obstacle] of [
    ["link/flux/sync.yaml", "link"],
    ["plain/sync.yaml", "plain/sync.yaml"],
    ["file/sync.yaml", "file"],
    ["folder/sync.yaml", "folder/sync.yaml"],
  ]) {
    await expect(clone.assertRoomFor(head, [path])).rejects.toThrow(new RegExp(`^${obstacle} in .* is not a plain`));
  }
});

test.each([
  ["remote: error: GH006: Protected branch update failed for refs/heads/main.", "git-push-rejected", false],
  ["fatal: unable to access 'URL/': The requested URL returned error: 403", "git-denied", false],
  ["fatal: unable to access 'URL/': server certificate verification failed.", "certificate-untrusted", false],
  ["fatal: unable to access 'URL/': The requested URL returned error: 502", "unreachable", true],
  ["fatal: unable to access 'URL/': The requested URL returned error: 301", "git-failed", false],
])("%s is %s", (stderr, code, passes) => {
  const url = "https://git.example/acme/certificate-connect.git";
  const fault = gitFault(url, new Error("exit 128"), stderr.replace("URL", url));
  expect([fault.problems[0].code, fault instanceof TransientError]).toEqual([code, passes]);
});

test("Azure DevOps' words for a lost race are not taken for a refusal", () => {
  const stderr =
    "! [remote rejected] (TF401028: The reference 'refs/heads/main' has already been updated by another client)";
  expect(gitFault("https://dev.azure.com/acme/platform/_git/fleet", new Error("exit 1"), stderr)).toBeInstanceOf(
    LostRaceError,
  );
});
