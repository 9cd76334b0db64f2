import type { Change, Plan } from "../../engine/plan.ts";
import { snakeCase } from "../values/shape.ts";
import { foundIds, mainChanges } from "./objects.ts";

/** Whether the new inputs mean another object, so that an update would leave the old one behind. */
export function movesAway(before: Plan, after: Plan): boolean {
  const kept = foundIds(after.changes);
  return foundIds(mainChanges(before).filter(({ found }) => found?.status !== "met" || isOnly(before))).some(
    (id) => !kept.includes(id),
  );
}

/** Somebody else's equal object can be all that a resource stands for, and its id is then the resource's. */
const isOnly = (plan: Plan) => mainChanges(plan).length === 1;

/** Terraform marks these in its plan. All changed inputs stand in where the engine's field is none of them. */
export function forcing(changed: readonly string[], immutable: readonly Change[]): string[] {
  const fields = immutable.flatMap(({ fields }) => fields.filter((field) => field.immutable));
  const named = changed.filter((name) => fields.some(({ field }) => snakeCase(field).split(/[.[]/)[0] === name));
  return named.length > 0 ? named : [...changed];
}
