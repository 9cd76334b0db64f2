import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { ProblemError } from "../common/problem.ts";

/** Ends early, and quietly, when the signal aborts. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return sleep(ms, undefined, { signal }).catch(() => {});
}

/** Doubles with each failure. The jitter keeps objects that failed together from coming back together. */
export function backoffMs(failures: number, firstMs: number, longestMs: number): number {
  return Math.min(longestMs, firstMs * 2 ** failures) * (0.75 + Math.random() / 4);
}

/** Runs `work` with a signal that follows `parent`, and aborts with `reason` after `ms`. Nothing stays attached. */
export async function withDeadline<Result>(
  parent: AbortSignal,
  ms: number,
  reason: Error,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const stop = new AbortController();
  const follow = () => stop.abort(parent.reason);
  const timer = setTimeout(() => stop.abort(reason), ms);
  setMaxListeners(0, stop.signal);
  parent.addEventListener("abort", follow);
  try {
    parent.throwIfAborted();
    return await work(stop.signal);
  } catch (error) {
    throw stop.signal.aborted && !(error instanceof ProblemError) ? stop.signal.reason : error;
  } finally {
    clearTimeout(timer);
    parent.removeEventListener("abort", follow);
  }
}
