import { distance } from "fastest-levenshtein";

/** The candidate that the user most likely meant, if any is close. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const typed = word.toLowerCase().slice(0, 100);
  let best: { candidate: string; score: number } | undefined;
  for (const candidate of candidates) {
    const known = candidate.toLowerCase();
    const edits = distance(typed, known);
    const close = edits <= Math.max(2, Math.floor(known.length / 3));
    const overlaps = Math.min(typed.length, known.length) >= 4 && (known.includes(typed) || typed.includes(known));
    if ((close || overlaps) && (!best || edits < best.score)) best = { candidate, score: edits };
  }
  return best?.candidate;
}

/** A fix that offers the nearest name, or else lists the choices. */
export function suggest(word: string, candidates: readonly string[]): string {
  const match = nearest(word, candidates);
  if (match !== undefined) return `Did you mean "${match}"?`;
  return `Use one of: ${candidates.slice(0, 30).join(", ")}${candidates.length > 30 ? " ..." : "."}`;
}
