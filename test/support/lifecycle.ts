import { expect } from "vitest";
import { asYaml } from "./manifests.ts";

/** Runs a command on manifests given as objects. Apply and destroy are confirmed. */
export function runOn(box, verb, documents, ...args) {
  const confirmed = verb === "apply" || verb === "destroy" ? ["--yes"] : [];
  return box.garboard([verb, "-f", "-", ...confirmed, ...args], { input: asYaml(...documents) });
}

export async function succeeded(running) {
  const result = await running;
  expect(result.code, result.stderr.slice(-6000)).toBe(0);
  return result;
}

/** The result of `work`, with the writes that reached the sandbox meanwhile. */
export async function withWrites(box, work) {
  const before = (await box.log()).length;
  const result = await work();
  return { ...result, writes: (await box.log()).slice(before).filter((line) => line.write) };
}

/** After an apply: the plan is empty, a second apply writes nothing, and destroy restores the inventory. */
export async function expectRestAndDestroy(box, file, start, settings = {}) {
  const garboard = (...args) => box.garboard([...args, "-f", file], settings);
  const plan = await garboard("plan", "--detailed-exitcode");
  expect(plan.code, plan.stdout + plan.stderr).toBe(0);
  const again = await withWrites(box, () => succeeded(garboard("apply", "--yes")));
  expect(again.writes).toEqual([]);
  await succeeded(garboard("destroy", "--yes"));
  expect(await box.inventory()).toEqual(start);
}
