import { ProblemError } from "../../common/problem.ts";
import { ThrottledError } from "../../net/faults.ts";
import { type HttpResponse, jsonOf, retryAfterMs } from "../../net/http.ts";
import { deployKeysDisabled } from "../faults.ts";

/** What a call was for, in the words of its problems. */
export interface Attempt {
  readonly host: string;
  readonly tokenVariable: string;
  /** Completes "refused to ...". */
  readonly action: string;
  /** For 403 and 404, which GitHub uses alike for what a token may not see. */
  readonly whenDenied: { readonly code: string; readonly fix: string };
}

export function githubFault(
  response: HttpResponse,
  { host, tokenVariable, action, whenDenied }: Attempt,
): ProblemError {
  const cause = causeIn(response);
  const message = `${host} refused to ${action}.`;
  if (response.status === 401) {
    return new ProblemError({
      code: "git-token-rejected",
      message: `${host} does not accept the token in ${tokenVariable}.`,
      cause,
      fix: `Set ${tokenVariable} to a token that ${host} issued and that has not expired.`,
    });
  }
  const pauseMs = rateLimitPause(response, cause);
  if (pauseMs !== undefined) {
    const fix = "Wait for the limit to reset, or use another token.";
    return new ThrottledError({ code: "throttled", message: `${host} is limiting requests.`, cause, fix }, pauseMs);
  }
  if (response.status === 403 || response.status === 404) return new ProblemError({ ...whenDenied, message, cause });
  if (/deploy keys are disabled/i.test(cause)) return deployKeysDisabled(host, cause);
  return new ProblemError({ code: "git-host-rejected", message, cause, fix: fixFor(response.status, cause) });
}

function fixFor(status: number, cause: string): string {
  if (status >= 300 && status < 400) return "If the repository was renamed or moved, put its new URL in git.url.";
  if (/already in use/.test(cause)) return "Delete the other deploy key, or delete the Secret to get a new key.";
  return "Check that git.url names a GitHub host, and mend what the cause names.";
}

function rateLimitPause({ status, headers }: HttpResponse, cause: string): number | undefined {
  if (status !== 403) return undefined;
  const asked = retryAfterMs(headers);
  if (asked !== undefined) return asked;
  if (headers.get("x-ratelimit-remaining") === "0") {
    return Math.max(1000, Number(headers.get("x-ratelimit-reset")) * 1000 - Date.now());
  }
  return /rate limit/i.test(cause) ? 60_000 : undefined;
}

function causeIn(response: HttpResponse): string {
  const body = jsonOf(response) as { message?: string; errors?: (string | { message?: string })[] } | undefined;
  const errors = [body?.errors ?? []].flat().map((error) => (typeof error === "string" ? error : error.message));
  const needs = response.headers.get("x-accepted-github-permissions");
  const words = [body?.message, ...errors, needs && `needs ${needs}`].filter(Boolean).join(": ");
  return `HTTP ${response.status} ${words}`.trim();
}
