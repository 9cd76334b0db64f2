import { dirname } from "node:path";
import { expect, test } from "vitest";
import { sandboxForTest } from "../support/provider.ts";
import { describeResilience } from "../support/resilience/suite.ts";
import { scenarios } from "../support/scenarios.ts";
import { filesBelow, leaks } from "../support/secrets.ts";

function open(box, { files }, env) {
  const outputs = [];
  const start = (verb, file, ...flags) => {
    const running = box.start([verb, "-f", file, "--verbose", ...flags], { env });
    outputs.push(running.output);
    return running;
  };
  return {
    start(verb, file) {
      const { child, finished } = start(verb, file, "--yes", "--json", "--timeout", "4m");
      return { finished, kill: () => child.kill("SIGKILL") };
    },
    async expectRest() {
      for (const file of files) {
        const { code, stdout, stderr } = await start("plan", file, "--detailed-exitcode").finished;
        expect(code, stdout + stderr.slice(-3000)).toBe(0);
      }
    },
    published: () => ({ "the output": outputs.map(({ stdout, stderr }) => stdout + stderr).join("\n") }),
  };
}

// Each scenario is then in the crashes or in the race.
describeResilience({ name: "cli", open }, Math.ceil(scenarios.length / 2));

test("the search for secrets finds those that are planted", async () => {
  const box = await sandboxForTest();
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
