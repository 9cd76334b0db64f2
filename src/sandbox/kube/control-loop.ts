import type { KubeApi } from "./api.ts";

/** One look at the whole cluster. It returns the time of its next look, if it wants one without a change. */
export type Pass = () => Promise<number | undefined>;

const coalesceMs = 20;
const retryMs = 250;

/** Runs a pass after every change, never two at once. The returned function stops it. */
export function controlLoop(api: KubeApi, pass: Pass): () => Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  let dueAt = Number.POSITIVE_INFINITY;
  let running = Promise.resolve();
  let stopped = false;

  async function run(): Promise<void> {
    if (stopped) return;
    dueAt = Number.POSITIVE_INFINITY;
    // A pass fails when an object goes away under it; like a real controller, it then looks again.
    const next = await pass().catch(() => Date.now() + retryMs);
    if (next !== undefined) wakeAt(next);
  }

  function wakeAt(time: number): void {
    if (time >= dueAt || stopped) return;
    dueAt = time;
    clearTimeout(timer);
    const enqueue = () => {
      running = running.then(run);
    };
    timer = setTimeout(enqueue, Math.min(Math.max(time - Date.now(), 0), 2 ** 31 - 1)).unref();
  }

  const unsubscribe = api.onChange(() => wakeAt(Date.now() + coalesceMs));
  return () => {
    stopped = true;
    unsubscribe();
    clearTimeout(timer);
    return running;
  };
}
