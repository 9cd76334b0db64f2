import type { SandboxResponse } from "../../service.ts";
import { type Call, ok } from "./call.ts";

// Small, so that a client that ignores nextLink misses something even in a small world.
const pageSize = 3;

/** One page of `items`. The link carries the last id shown, so a change between pages skips nothing. */
export function page<Item extends { readonly id: string }>(
  { request }: Call,
  items: readonly Item[],
  view: (item: Item) => unknown = (item) => item,
): SandboxResponse {
  const key = (item: Item) => item.id.toLowerCase();
  const after = Buffer.from(request.url.searchParams.get("$skiptoken") ?? "", "base64url").toString();
  const remaining = items.filter((item) => key(item) > after).sort((a, b) => (key(a) < key(b) ? -1 : 1));
  const value = remaining.slice(0, pageSize).map(view);
  const last = remaining[pageSize - 1];
  if (!last || remaining.length === pageSize) return ok({ value });
  const next = new URL(request.url);
  next.searchParams.set("$skiptoken", Buffer.from(key(last)).toString("base64url"));
  return ok({ value, nextLink: next.href });
}
