import { expect, test } from "vitest";
import { assignmentName } from "../../../src/azure/grants/assignment.ts";
import { markerInTags, markerInText, markerText } from "../../../src/engine/marker.ts";
import { diffTags, mergeTags } from "../../../src/engine/tags.ts";

// These values are stored in users' clouds. A change here needs a migration.

const marker = { stack: "blue", namespace: "shop", kind: "AksCluster", name: "api", part: "cluster", manager: "cli" };
const tags = {
  env: "prod",
  "garboard-stack": "blue",
  "garboard-owner": "shop/AksCluster/api/cluster",
  "garboard-manager": "cli",
  "garboard-tags": "b77349",
};

test("the marker as tags", () => {
  expect(mergeTags(undefined, { env: "prod" }, marker)).toEqual(tags);
  expect(markerInTags(tags)).toEqual(marker);
  expect(markerInTags({ ...tags, "garboard-owner": "shop/AksCluster" })).toBeUndefined();
});

test("the marker as text", () => {
  expect(markerText(marker)).toBe("[garboard blue shop/AksCluster/api/cluster cli]");
  expect(markerInText("Managed by Garboard [garboard blue shop/AksCluster/api/cluster cli].")).toEqual(marker);
});

test("a tag in another case is no drift", () => {
  const { env, ...rest } = tags;
  expect(diffTags({ env }, { ...rest, Env: env }, marker)).toEqual([]);
});

test("a role assignment's name, however its scope is spelled", () => {
  for (const scope of ["/subscriptions/s/resourceGroups/g", "/subscriptions/s/resourcegroups/G"]) {
    expect(assignmentName(scope, "role", "principal")).toBe("360540b2-3ff5-5502-af8d-246a2710b292");
  }
});
