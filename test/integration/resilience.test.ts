import { createHash } from "node:crypto";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { succeeded } from "../support/lifecycle.ts";
import { startSandbox } from "../support/sandbox.ts";
import { scenarios } from "../support/scenarios.ts";
import { filesBelow, leaks } from "../support/secrets.ts";

// `npm run test:crash` kills after every write. Otherwise a seeded sample of the writes is taken.
const everyWrite = process.env.GARBOARD_CRASH_SWEEP === "all";
const seed = process.env.GARBOARD_CRASH_SEED ?? "1";

/** How many live objects of each type a finished scenario adds. Anything more is a duplicate. */
const census = (inventory) => inventory.map(({ type }) => type).sort();

async function stage({ env, files }, faults = []) {
  const box = await startSandbox({ faults, lag: 0.2, env: { GARBOARD_SANDBOX_DELAY_SCALE: "0.2" } });
  onTestFinished(() => box.stop());
  const temporary = dirname(box.file("temporary/.keep", ""));
  const outputs = [];
  const start = (verb, file, ...flags) => {
    const running = box.start([verb, "-f", file, "--verbose", ...flags], { env: { ...env, TMPDIR: temporary } });
    outputs.push(running.output);
    return running;
  };
  const converge = (verb, file) => start(verb, file, "--yes", "--json", "--timeout", "4m");
  const control = (path) => fetch(`${box.env.GARBOARD_SANDBOX_URL}${path}`, { method: "POST" });

  return {
    box,
    converge,
    before: await box.inventory(),
    /** Runs until it ends by itself, killing it at each gap's write. Gives the number of kills. */
    async withCrashes(verb, file, gaps) {
      for (let kills = 0; ; kills++) {
        await control(`/tripwire/${gaps(kills)}`);
        const { child, finished } = converge(verb, file);
        const tripped = control("/tripped").then(() => child.kill("SIGKILL"));
        const { code, stderr } = await finished;
        await control("/tripwire/0");
        await tripped;
        if (code === null) continue;
        expect(code, stderr.slice(-3000)).toBe(0);
        return kills;
      }
    },
    async expectEmptyPlans() {
      for (const file of files) {
        const { code, stdout, stderr } = await start("plan", file, "--detailed-exitcode").finished;
        expect(code, stdout + stderr.slice(-3000)).toBe(0);
      }
    },
    async expectNoLeaks() {
      const places = {
        "the output": outputs.map(({ stdout, stderr }) => stdout + stderr).join("\n"),
        "the request log": JSON.stringify(await box.log()),
        "Git's history": await history(box, dirname(temporary)),
        ...filesBelow(temporary),
        ...filesBelow(box.env.XDG_CACHE_HOME),
      };
      expect(leaks(box, places)).toEqual([]);
    },
  };
}

/** Every commit that the scenario pushed, wherever that was. */
async function history(box, folder) {
  const pushes = (await box.log()).filter(({ path }) => path.endsWith("/git-receive-pack"));
  const urls = new Set(
    pushes.map(
      ({ host, path }) =>
        `https://${host === "dev.azure.com" ? `pat:${box.env.AZURE_DEVOPS_EXT_PAT}@` : ""}${host}${dirname(path)}`,
    ),
  );
  let text = "";
  for (const url of urls) {
    const clone = join(folder, `clone-${text.length}`);
    await succeeded(box.run("git", ["clone", "--quiet", "--bare", url, clone]));
    text += (await succeeded(box.run("git", ["-C", clone, "log", "--all", "--patch"]))).stdout;
  }
  return text;
}

function sampled(label, kills, longestGap) {
  if (everyWrite) return () => 1;
  return (done) =>
    done < kills ? 1 + (createHash("sha256").update(`${seed} ${label} ${done}`).digest()[0] % longestGap) : 0;
}

describe.each(scenarios)("$name", (scenario) => {
  const { name, files } = scenario;
  let expected;
  const expectSameCensus = (inventory) => {
    expected ??= census(inventory);
    expect(census(inventory)).toEqual(expected);
  };

  test("survives being killed in apply and in destroy, and leaks no secret", {
    timeout: everyWrite ? 3_600_000 : 600_000,
  }, async () => {
    const { box, before, withCrashes, expectEmptyPlans, expectNoLeaks } = await stage(scenario);
    const longestGap = name === "three-clouds" ? 2 : 8;
    const kills = { apply: 0, destroy: 0 };
    for (const file of files) kills.apply += await withCrashes("apply", file, sampled(`apply ${file}`, 2, longestGap));
    expectSameCensus(await box.inventory());
    await expectEmptyPlans();
    for (const file of files.toReversed())
      kills.destroy += await withCrashes("destroy", file, sampled(`destroy ${file}`, 1, 3));
    expect(await box.inventory()).toEqual(before);
    expect(Math.min(kills.apply, kills.destroy)).toBeGreaterThan(0);
    await expectNoLeaks();
    if (everyWrite)
      process.stdout.write(`${name}: killed ${kills.apply} times in apply, ${kills.destroy} in destroy\n`);
  });

  test.skipIf(everyWrite)("converges when two applies race, under throttling, errors and lost answers", async () => {
    const faults = ["throttle", "flaky", "lost-responses"];
    const { box, before, converge, expectEmptyPlans } = await stage(scenario, faults);
    for (const file of files) await Promise.all([1, 2].map(() => succeeded(converge("apply", file).finished)));
    expectSameCensus(await box.inventory());
    await expectEmptyPlans();
    for (const file of files.toReversed()) await succeeded(converge("destroy", file).finished);
    expect(await box.inventory()).toEqual(before);
    expect(new Set((await box.log()).flatMap(({ fault }) => fault ?? []))).toEqual(new Set(faults));
  });
});

test("a token that expires in the middle of a run is renewed", async () => {
  const box = await startSandbox({ faults: ["short-lived-tokens"], env: { GARBOARD_SANDBOX_DELAY_SCALE: "6" } });
  onTestFinished(() => box.stop());
  await succeeded(box.garboard(["apply", "-f", "examples/aks-github.yaml", "--yes"]));
  expect((await box.log()).filter(({ path }) => path.includes("/oauth2/v2.0/token")).length).toBeGreaterThan(2);
});

test("the search for secrets finds those that are planted", async () => {
  const { box } = await stage(scenarios[0]);
  const key = filesBelow(dirname(box.env.GARBOARD_SANDBOX_AZURE_CERTIFICATE))[
    box.env.GARBOARD_SANDBOX_AZURE_CERTIFICATE
  ];
  const pem = key.slice(key.search(/-----BEGIN [A-Z ]*PRIVATE/));
  const places = {
    a: box.env.GITHUB_TOKEN,
    b: JSON.stringify(pem),
    c: Buffer.from(pem).toString("base64"),
    d: "client_secret=sandbox",
  };
  expect(leaks(box, places)).toEqual([
    "GITHUB_TOKEN in a",
    "a private key in b",
    "a private key in base64 in c",
    "the Azure client secret in d",
  ]);
});
