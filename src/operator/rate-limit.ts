import { setTimeout as sleep } from "node:timers/promises";

const burstSeconds = 10;

/** A token bucket. Callers are served in the order in which they came. */
export function rateLimit(perSecond: number): (signal: AbortSignal) => Promise<void> {
  const burst = perSecond * burstSeconds;
  let tokens = burst;
  let filledAt = performance.now();
  return async (signal) => {
    const now = performance.now();
    tokens = Math.min(burst, tokens + ((now - filledAt) / 1000) * perSecond) - 1;
    filledAt = now;
    if (tokens < 0) await sleep((-tokens / perSecond) * 1000, undefined, { signal });
  };
}
