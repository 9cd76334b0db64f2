import { expect, onTestFinished } from "vitest";
import { withWrites } from "../support/lifecycle.ts";
import { eventually, manage, namespace } from "../support/operator.ts";
import { describeResilience } from "../support/resilience/suite.ts";

// Operators of different namespaces have different leases, so these two both lead, and both serve every object.
const runners = [[], ["--namespaces=default,federal"]];

async function open(box, { files }, env) {
  const world = await manage(box, box.env.KUBECONFIG);
  onTestFinished(world.stopOperators);
  await world.apply(namespace("federal"));
  const logs = [];
  const statuses = [];
  const noteStatuses = async () => statuses.push(await world.kubectl(["get", "garboard,events", "-A", "-o", "json"]));
  const asked = new Map();
  /** A user asks once, however often the operator is started. */
  function ask(verb, file) {
    const args = verb === "apply" ? ["apply"] : ["delete", "--wait=false"];
    if (!asked.has(verb + file)) asked.set(verb + file, world.kubectl([...args, "-f", file]));
    return asked.get(verb + file);
  }

  async function start(verb, file, runner) {
    await ask(verb, file);
    const operator = world.start(["--listen=127.0.0.1:0", "--log-level=debug", ...runners[runner]], env);
    logs.push(operator.output);
    let isOver = false;
    const isGone = async () => expect(await world.kubectl(["get", "--ignore-not-found", "-f", file])).toBe("");
    const reached = eventually(async () => {
      if (!isOver) await operator.expectRest();
      if (!isOver && verb === "destroy") await isGone();
    }, 240_000);
    async function finish() {
      await Promise.race([operator.finished, reached]).catch(async (error) => {
        const conditions = await world.kubectl(["get", "garboard", "-A", "-o", "jsonpath={..conditions}"]);
        throw new Error(`${error.message}\n${conditions}`);
      });
      isOver = true;
      const result = await operator.stop();
      // Spares the next operator the wait for a dead one's lease.
      if (result.code === null) await world.kubectl(["delete", "lease", "--all", "-n", "garboard-system"]);
      return result;
    }
    return { finished: finish(), kill: () => operator.child.kill("SIGKILL") };
  }

  return {
    start,
    async expectRest() {
      const { code, writes } = await withWrites(box, async () => (await start("apply", files[0], 0)).finished);
      expect({ code, writes }).toEqual({ code: 0, writes: [] });
      await noteStatuses();
    },
    async published() {
      await noteStatuses();
      return { "the log": logs.map(({ stderr }) => stderr).join("\n"), "status and events": statuses.join("\n") };
    },
  };
}

describeResilience({ name: "operator", sandboxArgs: ["--kube", "management"], open }, 1);
