import type { SandboxResponse } from "../service.ts";

/**
 * Lets a test kill a client at an exact write: that write takes effect and is never answered,
 * and no further write gets through until the wire is set again.
 */
export class Tripwire {
  readonly #seen = new Set<string>();
  #remaining: number | undefined;
  #waiters: (() => void)[] = [];

  get isTripped(): boolean {
    return this.#remaining === 0;
  }

  /** Counts a write unless it repeats an earlier one, so that a client that starts over still gets further. */
  trips(write: string): boolean {
    if (this.#remaining === undefined || this.#seen.has(write)) return false;
    this.#seen.add(write);
    this.#remaining -= 1;
    return this.isTripped;
  }

  /** Called once the write that tripped the wire has taken effect. */
  announce(): void {
    for (const wake of this.#waiters.splice(0)) wake();
  }

  /** `/tripwire/N` sets it to the Nth new write from now, and 0 takes it away. `/tripped` waits for either. */
  async control(path: string): Promise<SandboxResponse | undefined> {
    const count = path.match(/^\/tripwire\/(\d+)$/)?.[1];
    if (count !== undefined) {
      this.#remaining = Number(count) || undefined;
      this.announce();
    } else if (path !== "/tripped") {
      return undefined;
    } else if (!this.isTripped) {
      await new Promise<void>((wake) => this.#waiters.push(wake));
    }
    return { status: 204 };
  }
}
