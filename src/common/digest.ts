import { createHash } from "node:crypto";

/** The start of a SHA-256 in hex. Markers and names store these, so the function must never change. */
export function digest(text: string, length: number): string {
  return createHash("sha256").update(text).digest("hex").slice(0, length);
}
