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

  /** Whether the controller gives up until the object changes. */
  readonly stalls: boolean;

  constructor(reason: string, message: string, stalls = false) {
    super(message);
    this.reason = reason;
    this.stalls = stalls;
  }
}

export const misconfigured = (cause: string) =>
  new Failure("AuthenticationFailed", `failed to configure authentication options: ${cause}`);

export const checkoutFailure = (cause: string) =>
  new Failure("GitOperationFailed", `failed to checkout and determine revision: ${cause}`);

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : `${error}`);
