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
