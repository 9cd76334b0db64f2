import { createHash } from "node:crypto";

export interface Disruption {
  readonly fault: "throttle" | "flaky" | "lost-responses";
  /** The error to answer with. Without one, the connection is dropped. */
  readonly status?: number;
}

interface Rule {
  readonly fault: Disruption["fault"];
  readonly share: number;
  readonly statuses: readonly (number | undefined)[];
  readonly writesOnly?: true;
}

const rules: readonly Rule[] = [
  { fault: "lost-responses", share: 0.5, statuses: [undefined], writesOnly: true },
  { fault: "throttle", share: 0.15, statuses: [429] },
  { fault: "flaky", share: 0.2, statuses: [503, undefined, 500, undefined, 502, 504] },
];

const mostInARow = 2;
// Git repeats a whole exchange of several requests, so one that got through is spared while the others catch up.
const sparedAfterwards = 6;

/** Decides which requests the network faults hit. The same requests in the same order meet the same faults. */
export class Disruptions {
  readonly #rules: readonly Rule[];
  readonly #recent = new Map<string, { hits: number; passes: number }>();
  readonly #counts = new Map<string, number>();

  constructor(faults: ReadonlySet<string>) {
    this.#rules = rules.filter((rule) => faults.has(rule.fault));
  }

  next(request: string, write: boolean): Disruption | undefined {
    const recent = this.#recent.get(request) ?? { hits: 0, passes: 0 };
    const spared = recent.hits >= mostInARow || recent.passes > 0;
    const disruption = spared ? undefined : this.#draw(write);
    if (disruption) this.#recent.set(request, { hits: recent.hits + 1, passes: 0 });
    else if (recent.hits > 0 && ++recent.passes >= sparedAfterwards) this.#recent.delete(request);
    return disruption;
  }

  #draw(write: boolean): Disruption | undefined {
    for (const { fault, share, statuses, writesOnly } of this.#rules) {
      if (writesOnly && !write) continue;
      const seeded = createHash("sha256")
        .update(`${fault} ${this.#count(fault)}`)
        .digest();
      if (seeded.readUInt16BE() / 0x10000 >= share) continue;
      return { fault, status: statuses[this.#count(`${fault} hit`) % statuses.length] };
    }
    return undefined;
  }

  #count(name: string): number {
    const count = this.#counts.get(name) ?? 0;
    this.#counts.set(name, count + 1);
    return count;
  }
}
