/** A conversation with `git upload-pack` in protocol version 0. */
export interface Remote {
  /** Each as `SHA NAME`. */
  readonly references: string[];
  /** Sends the request for a pack, and gives the whole answer. */
  upload(request: string): Promise<Buffer>;
  close(): void;
}

/** The decoded data of the Secret that a GitRepository names. */
export type Credentials = Partial<Record<string, string>>;

/** A failure that a controller reports under a condition's reason. */
export class Failure extends Error {
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

export const misconfigured = (cause: string) =>
  new Failure("AuthenticationFailed", `failed to configure authentication options: ${cause}`);

/** The host has no such repository or reference, which Flux words differently from a failed connection. */
export class Missing extends Error {}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : `${error}`);
