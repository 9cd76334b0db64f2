import { expect, test } from "vitest";
import { forOperator } from "../../../src/operator/reconcile/wording.ts";

const consent = "set the annotation garboard.dev/adopt to a word that it has not had before.";

test.each([
  ["To take it over: apply --adopt AksCluster/shop", `To take it over: ${consent}`],
  ["Set ownedBy: tags and apply with --adopt.", `Set ownedBy: tags and ${consent}`],
  ["Otherwise add --waive deploy-key-access.", "Otherwise add the annotation garboard.dev/waive: deploy-key-access."],
  ["Run the command again to resume, with a longer --timeout if need be.", "Let the operator retry."],
])("the advice %j names no flag", (fix, worded) => {
  expect(forOperator({ fix }).fix).toBe(worded);
});
