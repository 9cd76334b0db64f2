import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { example, importBlocks, sandboxForTest, useProvider } from "../support/provider.ts";
import { leaks } from "../support/secrets.ts";

const project = useProvider();

function idsIn(state) {
  const managed = JSON.parse(state).resources.filter(({ mode }) => mode === "managed");
  return Object.fromEntries(
    managed.map(({ type, name, instances }) => [`${type}.${name}`, instances[0].attributes.id]),
  );
}

test.each([
  { program: "tofu", name: "aks", reimports: true },
  { program: "terraform", name: "aks", reimports: false },
  { program: "tofu", name: "oke", reimports: false },
  { program: "terraform", name: "oke", reimports: true },
])("$program: the $name example applies, rests and leaves nothing", async ({ program, name, reimports }) => {
  const box = await sandboxForTest();
  const start = await box.inventory();
  const made = await project(box, example(name), program);
  const output = await made.apply();
  expect(leaks(box, { "the output": output, "the state": made.state() })).toEqual([]);
  const [fromDataSource, fromResource] = Object.values(await made.output());
  expect(fromResource).toMatch(/.{20}/);
  expect(fromDataSource).toBe(fromResource);
  expect(made.state()).not.toMatch(/PRIVATE KEY|apiVersion|eyJhbG/);
  expect(JSON.stringify(await box.log())).not.toContain("known-after-apply");
  await made.expectEmptyPlan();

  if (reimports) {
    made.write("imports.tf", importBlocks(idsIn(made.state())));
    rmSync(join(made.directory, "terraform.tfstate"));
    expect(await made.apply()).toContain("3 to import, 0 to add, 0 to change, 0 to destroy");
  }
  await made.destroy();
  expect(await box.inventory()).toEqual(start);
});
