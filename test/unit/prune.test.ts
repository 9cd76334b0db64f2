import { expect, test } from "vitest";
import { failed } from "../../src/engine/check.ts";
import { openSession, startRun } from "../../src/engine/session.ts";
import { discover } from "../../src/prune/discover.ts";
import { planPrune } from "../../src/prune/plan-prune.ts";
import { fakeCloud, thing } from "../support/fake-cloud.ts";

const run = startRun(
  openSession({ env: {}, manager: "cli", secrets: async () => undefined, localAccess: false }),
  new AbortController().signal,
  () => {},
);
const manifestIn = (key, list) => ({
  namespace: "default",
  annotations: {},
  spec: {},
  kind: { territory: () => ({ key, list }) },
});
const marked = (id, owner) => ({ id, owner: { stack: "blue", namespace: "default", manager: "cli", ...owner } });

test("only this door's objects of the stack are found", async () => {
  const listed = [
    marked("ours"),
    marked("other stack", { stack: "green" }),
    marked("other door", { manager: "operator" }),
  ];
  expect(await discover([manifestIn("here", async () => listed)], "blue", [], run)).toMatchObject([{ id: "ours" }]);
});

test("one failed listing refuses the whole prune", async () => {
  const manifests = [
    manifestIn("here", async () => [marked("ours")]),
    manifestIn("there", () => Promise.reject(new Error("forbidden"))),
  ];
  await expect(discover(manifests, "blue", [], run)).rejects.toMatchObject({
    problems: [{ code: "prune-refused", message: "Nothing is pruned, because there could not be listed." }],
  });
});

test("a check that is waived stops no prune either", async () => {
  const alarm = failed("rights", { code: "false-alarm", message: "No.", fix: "Waive it." });
  const cloud = fakeCloud(() => ({ check: async ({ action }) => (action === "delete" ? [alarm] : []) }));
  const list = async () => [...cloud.objects].map(([id, { marker }]) => ({ id, owner: marker }));
  Object.assign(cloud.kind, { territory: () => ({ key: "here", list }), describe: async () => ({ spec: {} }) });
  await cloud.run([thing("kept"), thing("dropped")]);
  const { plan } = await cloud.run([thing("kept")]);
  const prune = (waived) => planPrune(plan, "default", [cloud.kind], run, waived);
  expect(await prune([])).toMatchObject({ problems: [{ code: "false-alarm" }] });
  expect(await prune(["false-alarm"])).toMatchObject({ problems: [], changes: [{ action: "delete" }] });
});
