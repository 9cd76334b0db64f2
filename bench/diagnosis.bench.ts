import { setTimeout as sleep } from "node:timers/promises";
import { test } from "vitest";
import { newCluster, sourcePath } from "../test/support/bootstraps.ts";
import { asYaml } from "../test/support/manifests.ts";
import { startSandbox } from "../test/support/sandbox.ts";
import { report, verdict } from "./measure.ts";

const runs = 5;

async function timeOf(happened) {
  while (!(await happened())) await sleep(25);
  return performance.now();
}

test.for([
  ["git-port-22-blocked", sourcePath, /connection timed out/, "ssh.github.com:443"],
  ["image-pull-fails", "/api/v1/namespaces/flux-system/pods", /ErrImagePull|ImagePullBackOff/, "flux.registry"],
])("from the condition of %s to its fix on the screen", async ([fault, path, symptom, advice], { onTestFinished }) => {
  const box = await startSandbox({ faults: [fault] });
  onTestFinished(() => box.stop());
  const delays = [];
  for (let run = 0; run < runs; run++) {
    const cluster = await newCluster(box, `run-${run}`);
    const { child, output, finished } = box.start(["apply", "-f", "-", "--yes"], { input: asYaml(cluster.manifest()) });
    const [shown, printed] = await Promise.all([
      timeOf(async () => symptom.test(JSON.stringify(await cluster.api(path)))),
      timeOf(() => output.stderr.includes(advice)),
    ]);
    child.kill("SIGINT");
    await finished;
    delays.push((printed - shown) / 1000);
  }
  const longest = Math.max(...delays);
  report(`${fault}: at most ${longest.toFixed(2)} s in ${runs} runs (5 s: ${verdict(longest <= 5)})`);
});
