import { expect, test } from "vitest";
import { hasGivenUpAccess } from "../../../src/operator/reconcile/finalize.ts";

const denied = { code: "cluster-denied" };
const nothing = { action: "none", authority: {} };

test.each([
  ["a removal that began and has left nothing outside", true, [denied], nothing, true],
  ["a removal that never got in", undefined, [denied], nothing, false],
  ["a grant or a deploy key that is still there", true, [denied], { ...nothing, action: "delete" }, false],
  ["an object that could not be read", true, [denied], { ...nothing, undecided: true }, false],
  ["another problem beside it", true, [denied, { code: "azure-forbidden" }], nothing, false],
])("whether a cluster's refusal ends the deletion, for %s", (_, removalBegun, problems, change, ends) => {
  expect(hasGivenUpAccess({ problems, changes: [change] }, { removalBegun })).toBe(ends);
});
