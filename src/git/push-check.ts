import { type Check, failed, passed, undecided } from "../engine/check.ts";
import type { Context } from "../engine/session.ts";
import { isSuccess } from "../net/http.ts";
import type { Remote } from "./process.ts";

/** Makes the first request of a push, which changes nothing. Unlike an API's list of roles, it tests the token itself. */
export async function checkMayPush({ url, authorization }: Remote, context: Context): Promise<Check> {
  const name = `the token may push to ${url}`;
  const response = await context.http.send({
    method: "GET",
    url: `${url}/info/refs?service=git-receive-pack`,
    namedHost: { use: "git", name: new URL(url).host },
    credential: { origin: url, headers: () => ({ authorization }) },
  });
  if (isSuccess(response)) return passed(name);
  const verdict = [401, 403, 404].includes(response.status) ? failed : undecided;
  return verdict(name, {
    code: "git-denied",
    message: `The token may not push to ${url}.`,
    cause: `HTTP ${response.status} ${response.body.toString("utf8", 0, 200)}`.trim(),
    fix: "Use a classic token with the repo scope, or a fine-grained one with write access to Contents.",
  });
}
