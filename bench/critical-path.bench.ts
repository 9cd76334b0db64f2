import { test } from "vitest";
import { scaledDelays } from "../src/sandbox/azure/delays.ts";
import { delays as oci } from "../src/sandbox/oci/delays.ts";
import { garboardPath } from "../test/support/cli.ts";
import { startSandbox } from "../test/support/sandbox.ts";
import { cloudPartOf, measure, report, verdict } from "./measure.ts";

const scale = 60;
const azure = scaledDelays(scale);

// The longest chain of simulated delays, where an object is created once those that it names are ready.
test.concurrent.for([
  ["aks-github", azure.registerProvider + azure.createCluster],
  // The VCN, a gateway, a route table and a subnet each wait for the one before.
  ["oke-own-key", scale * (4 * oci.network + oci.createCluster + oci.createPool)],
])("apply of %s against its critical path", async ([example, pathMs], { onTestFinished }) => {
  const box = await startSandbox({ env: { GARBOARD_SANDBOX_DELAY_SCALE: `${scale}` } });
  onTestFinished(() => box.stop());
  const { seconds, requests } = await measure(box, process.execPath, [
    garboardPath,
    "apply",
    "-f",
    cloudPartOf(box, example),
    "--yes",
  ]);
  const ratio = (seconds * 1000) / pathMs;
  report(
    `${example}: ${seconds.toFixed(1)} s for a path of ${pathMs / 1000} s, ${requests} requests: ${ratio.toFixed(3)} (1.10: ${verdict(ratio <= 1.1)})`,
  );
});
