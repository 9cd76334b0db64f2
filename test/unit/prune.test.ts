import { expect, test } from "vitest";
import { openSession, startRun } from "../../src/engine/session.ts";
import { discover } from "../../src/prune/discover.ts";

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
