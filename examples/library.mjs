// Try it with: garboard sandbox run -- node examples/library.mjs examples/aks-github.yaml
import { load } from "garboard";

const project = await load({ files: process.argv.slice(2) });
try {
  const plan = await project.plan();
  for (const { action, label } of plan.changes) console.log(action, label);

  const result = await plan.apply({
    signal: AbortSignal.timeout(90 * 60_000),
    onEvent(event) {
      if (event.type === "waiting") console.log(`${event.label} waits for ${event.reason}`);
    },
  });
  console.log(JSON.stringify(result.ok ? result.outputs : result.problems, null, 2));
  process.exitCode = result.ok ? 0 : 1;
} finally {
  await project.close();
}
