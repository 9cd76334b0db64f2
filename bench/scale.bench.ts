import { test } from "vitest";
import { garboardPath } from "../test/support/cli.ts";
import { asYaml, group, manifest } from "../test/support/manifests.ts";
import { startSandbox } from "../test/support/sandbox.ts";
import { cells, measure, report, verdict } from "./measure.ts";

/** Half groups, and half grants that refer to them. */
function manifests(count) {
  const principal = { objectId: "dddddddd-dddd-4ddd-8ddd-111111111111", type: "Group" };
  return Array.from({ length: count / 2 }, (_, index) => `m${index}`).flatMap((name) => [
    group(name),
    manifest("AzureRoleAssignment", name, { principal, role: "Reader", scope: { ref: name } }),
  ]);
}

test("from 10 to 1,000 manifests", async () => {
  let previous;
  for (const count of [10, 100, 1000]) {
    const box = await startSandbox({ lag: 0 });
    const file = box.file("many.yaml", asYaml(...manifests(count)));
    const run = (...args) => measure(box, process.execPath, [garboardPath, ...args, "-f", file]);
    const results = await run("apply", "--yes")
      .then(async (apply) => ({ apply, plan: await run("plan", "--detailed-exitcode") }))
      .finally(() => box.stop());
    for (const [verb, result] of Object.entries(results)) {
      const growth = previous && Math.max(result.seconds / previous[verb].seconds, result.mib / previous[verb].mib);
      const linear = growth ? ` | grew ${growth.toFixed(1)} times (10: ${verdict(growth <= 10)})` : "";
      report(`${count} manifests, ${verb} | ${cells(result)} | ${(result.requests / count).toFixed(2)} each${linear}`);
    }
    previous = results;
  }
});
