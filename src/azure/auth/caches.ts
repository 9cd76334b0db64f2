import { Expiring } from "../../common/expiring.ts";
import type { Session } from "../../engine/session.ts";

// Every edit of a Secret leaves entries behind, and an operator runs for months.
const mostEntries = 4000;

/** The session's slot for this key. The least recently used slot makes room. */
export function expiringIn<T>(session: Session, key: string): Expiring<T> {
  const slots = session.shared("azure caches", () => new Map<string, Expiring<unknown>>());
  const slot = slots.get(key) ?? new Expiring();
  slots.delete(key);
  slots.set(key, slot);
  const [oldest = key] = slots.keys();
  if (slots.size > mostEntries) slots.delete(oldest);
  return slot as Expiring<T>;
}
