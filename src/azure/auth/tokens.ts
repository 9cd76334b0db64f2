import { Expiring } from "../../common/expiring.ts";
import type { Context } from "../../engine/session.ts";
import type { Credential } from "../../net/http.ts";
import type { Account } from "./account.ts";

const renewalMarginMs = 5 * 60_000;

export interface BearerCredential extends Credential {
  token(): Promise<string>;
  /** After the service has called the token expired. */
  forget(): void;
}

/** Tokens for one audience, cached per credential and cloud, and sent to one origin only. */
export function bearer(account: Account, audience: string, origin: string, context: Context): BearerCredential {
  const { session, http } = context;
  const cache = session.shared(`azure token ${account.key} ${audience}`, () => new Expiring<string>());
  const token = () =>
    cache.get(async () => {
      const { requestToken } = await import("./identity-library.ts");
      const issued = await requestToken(account, audience, http);
      const margin = Math.min(renewalMarginMs, (issued.expiresOnTimestamp - Date.now()) / 2);
      return { value: session.redactor.hide(issued.token), renewAt: issued.expiresOnTimestamp - margin };
    });
  return {
    origin,
    token,
    headers: async () => ({ authorization: `Bearer ${await token()}` }),
    forget: () => cache.forget(),
  };
}
