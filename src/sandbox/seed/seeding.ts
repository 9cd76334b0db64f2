import type { Sandbox } from "../start.ts";
import { type Fields, nameOf, namespaceOf } from "./documents.ts";

/** One rehearsal's documents and sandbox, and what has been done to make them fit. */
export class Seeding {
  /** What now exists in the sandbox because the files refer to it. */
  readonly seeded = new Set<string>();
  /** Where the rehearsal departs from the files. */
  readonly replaced = new Set<string>();
  /** What the files need and the sandbox does not have. */
  readonly missing = new Set<string>();

  constructor(
    readonly documents: Fields[],
    readonly sandbox: Sandbox,
    /** The user's own environment. */
    readonly outside: NodeJS.ProcessEnv,
  ) {}

  ofKind(kind: RegExp): Fields[] {
    return this.documents.filter((document) => kind.test(String(document.kind)));
  }

  states<State>(type: abstract new (...args: never[]) => State): State[] {
    return this.sandbox.world.flatMap(({ state }) => (state instanceof type ? [state] : []));
  }

  replacedSecret(secret: Fields): void {
    this.replaced.add(`Secret ${namespaceOf(secret)}/${nameOf(secret)}: its credential, by one of the sandbox`);
  }
}
