import { ProblemError } from "../common/problem.ts";
import type { FieldChange } from "./diff.ts";
import { describeOwner } from "./marker.ts";
import type { Resource } from "./resource.ts";
import type { Action, Found } from "./resource-type.ts";
import type { Context } from "./session.ts";
import { type Planned, whenKnown } from "./value.ts";

export interface ResolvedInputs {
  readonly address: Planned<object>;
  readonly desired: Planned<object>;
}

/** What a resource needs now. The plan and every step of an apply decide in the same way. */
export interface Decision extends ResolvedInputs {
  readonly action: Action;
  readonly fields: readonly FieldChange[];
  readonly found?: Found<unknown>;
}

export async function find(resource: Resource, address: Planned<object>, context: Context) {
  const known = whenKnown(address);
  const observation = known && (await resource.type.observe(known, context));
  return observation?.status === "absent" ? undefined : observation;
}

export async function decideApply(resource: Resource, inputs: ResolvedInputs, context: Context): Promise<Decision> {
  const found = await find(resource, inputs.address, context);
  if (found?.status === "foreign") throw notOurs(resource, found);
  if (found?.status === "met") return { ...inputs, action: found.pending ? "wait" : "none", fields: [], found };
  const fields = resource.type.diff({ ...inputs, current: found?.state }, context);
  return { ...inputs, action: actionFor(found, fields), fields, found };
}

export async function decideDestroy(resource: Resource, inputs: ResolvedInputs, context: Context): Promise<Decision> {
  const found = await find(resource, inputs.address, context);
  if (found?.status === "foreign" && resource.type.remove) throw notOurs(resource, found);
  return { ...inputs, action: found?.status === "ours" && resource.type.remove ? "delete" : "none", fields: [], found };
}

function actionFor(found: Found<unknown> | undefined, fields: readonly FieldChange[]): Action {
  if (!found) return "create";
  if (fields.some((change) => change.immutable)) return "replace";
  if (fields.length > 0) return "update";
  return found.pending ? "wait" : "none";
}

function notOurs({ definition }: Resource, { owner }: Found<unknown>): ProblemError {
  return new ProblemError({
    code: "not-ours",
    message: `The ${definition.label} exists already and is not ours, so it is left untouched.`,
    cause: owner ? `Its marker names ${describeOwner(owner)}.` : "It carries no Garboard marker.",
    fix: "Choose another name, or drop this manifest and refer to the existing object by its id.",
  });
}

export function replaceRefused({ definition }: Resource, fields: readonly FieldChange[]): ProblemError {
  const changes = fields
    .filter((change) => change.immutable)
    .map(({ field, from, to }) => `${field} (${JSON.stringify(from)} to ${JSON.stringify(to) ?? "a new value"})`);
  return new ProblemError({
    code: "immutable-change",
    message: `The ${definition.label} cannot change ${changes.join(", ")} in place, and is never replaced unasked.`,
    fix: "Restore the old value, or destroy the manifest and apply it again.",
  });
}
