import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { problemGroups } from "../../src/common/problem-codes/index.ts";

const source = readdirSync("src", { recursive: true })
  .filter((file) => file.endsWith(".ts") && !/^sandbox|problem-codes/.test(file))
  .map((file) => readFileSync(`src/${file}`, "utf8"))
  .join("\n");
const explained = Object.values(problemGroups).flatMap((group) => Object.keys(group));

test("every problem code is explained", () => {
  const assignments = source.matchAll(/\bcode(?::| =) (?:[^\n?,]*\? )?"([a-z0-9-]+)"(?: : "([a-z0-9-]+)")?/g);
  const used = new Set([...assignments].flatMap(([, ...codes]) => codes.filter(Boolean)));
  expect(used.size).toBeGreaterThan(100);
  expect([...used].filter((code) => !explained.includes(code))).toEqual([]);
});

test("every explained code is in use", () => {
  expect(explained.filter((code) => !source.includes(`"${code}"`))).toEqual([]);
});
