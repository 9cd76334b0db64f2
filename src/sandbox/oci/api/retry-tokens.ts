import type { SandboxRequest } from "../../service.ts";
import { isLive } from "../model.ts";
import type { Reply } from "./call.ts";
import { invalid, OciError } from "./errors.ts";

const longestToken = 64;

/** Makes a create repeatable: the same token gets the first answer again, for as long as the object lives. */
export class RetryTokens {
  readonly #used = new Map<string, { body: Buffer; reply: Reply }>();

  once({ headers, url, body }: SandboxRequest, handle: () => Reply): Reply {
    const token = headers["opc-retry-token"];
    if (token === undefined) return handle();
    if (token.length === 0 || token.length > longestToken) {
      throw invalid(`opc-retry-token must have 1 to ${longestToken} characters.`);
    }
    const key = `${url.host}${url.pathname} ${token}`;
    const earlier = this.#used.get(key);
    if (!earlier) {
      const reply = handle();
      if (reply.created) this.#used.set(key, { body, reply });
      return reply;
    }
    if (earlier.reply.created && isLive(earlier.reply.created) && earlier.body.equals(body)) return earlier.reply;
    const message = "The retry token was used for another request, or for a resource that has since been deleted.";
    throw new OciError(409, "InvalidatedRetryToken", message);
  }
}
