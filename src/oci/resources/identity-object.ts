import type { Context } from "../../engine/session.ts";
import { done, type Step, waiting } from "../../engine/step.ts";
import { unchangedSince } from "../api/client.ts";
import { createOnce } from "../api/create.ts";
import { homeIdentity } from "../api/regions.ts";
import { activityOf, type Item, isLeaving } from "../api/wire.ts";

type Collection = "policies" | "dynamicGroups";

/** `fixed` is what only a create may say. */
export async function writeIdentityObject(
  collection: Collection,
  fixed: { readonly compartmentId: string; readonly name: string },
  body: object,
  current: (Item & { readonly etag?: string }) | undefined,
  context: Context,
): Promise<Step> {
  if (current && activityOf(current))
    return waiting(`IAM to finish with ${fixed.name}`, { cause: activityOf(current) });
  const api = await homeIdentity(context);
  if (current) await api.send("PUT", [collection, current.id], { body, headers: unchangedSince(current) });
  else await createOnce(api, collection, { ...fixed, ...body });
  return done;
}

export async function removeIdentityObject(collection: Collection, current: Item, context: Context): Promise<Step> {
  if (isLeaving(current)) return waiting(`IAM to delete ${current.name}`);
  const api = await homeIdentity(context);
  await api.remove(collection, current);
  return done;
}
