/** A failure that a controller reports under a condition's reason. */
export class Failure extends Error {
  constructor(
    readonly reason: string,
    message: string,
    /** Whether the controller gives up until the object changes. */
    readonly stalls = false,
  ) {
    super(message);
  }
}

export const misconfigured = (cause: string) =>
  new Failure("AuthenticationFailed", `failed to configure authentication options: ${cause}`);

export const checkoutFailure = (cause: string) =>
  new Failure("GitOperationFailed", `failed to checkout and determine revision: ${cause}`);

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : `${error}`);
