import { afterAll, beforeAll, expect, test } from "vitest";
import { clusterManifests, fleetIn, fluxManifest } from "../support/fleet.ts";
import { startSandbox } from "../support/sandbox.ts";

const enterpriseUrl = "git@github.acme.example:acme/fleet";
let box;
let fleet;

beforeAll(async () => {
  box = await startSandbox({ lag: 0 });
  fleet = fleetIn(box);
});
afterAll(() => box.stop());

const apply = (changes, env) =>
  fleet.garboard(["apply", "--yes", "--timeout", "90s"], [...clusterManifests, fluxManifest(changes)], env);

test.each([
  [
    "a token that belongs to another host",
    { git: { url: enterpriseUrl } },
    { GH_ENTERPRISE_TOKEN: "" },
    ["Set GH_ENTERPRISE_TOKEN"],
  ],
  [
    "a rejected token and an unknown release",
    { flux: { version: "v2.9.99" } },
    { GITHUB_TOKEN: "ghp_expired0000" },
    ["Bad credentials", "flux_2.9.99_checksums.txt"],
  ],
  ["a missing repository", { git: { url: "https://github.com/acme/flet" } }, {}, ["acme/flet", "Check git.url"]],
  ["a missing branch", { git: { branch: "mian" } }, {}, ['no branch "mian"', 'Did you mean "main"?']],
  [
    "a wrong SSH user and a path that leaves the repository",
    { git: { url: "ssh://johndoe@github.com/acme/fleet.git", path: "../x" } },
    {},
    ["ssh://git@github.com/acme/fleet.git", "not a folder inside"],
  ],
])("%s: nothing is created", async (_, changes, env, expected) => {
  const { code, text } = await apply(changes, env);
  expect(code, text).toBe(1);
  for (const words of expected) expect(text).toContain(words);
  expect((await box.log()).filter(({ write, host }) => write || host === "github.acme.example")).toEqual([]);
});
