import type { SandboxRequest } from "../../service.ts";
import type { Cloud } from "../cloud.ts";
import { signedToken } from "../entra/bearer.ts";
import { armAudiences } from "../profiles.ts";
import type { Caller } from "./call.ts";
import { armError } from "./errors.ts";

export function authenticate(cloud: Cloud, { headers }: SandboxRequest): Caller {
  const { profile, ids } = cloud;
  const authority = `https://${profile.loginHosts[0]}/${ids.tenant}`;
  const refuse = (code: string, message: string) =>
    armError(401, code, message, {
      "www-authenticate": `Bearer authorization_uri="${authority}", error="invalid_token"`,
    });
  const [, bearer] = /^Bearer (\S+)$/i.exec(headers.authorization ?? "") ?? [];
  if (!bearer) {
    throw refuse("AuthenticationFailed", "Authentication failed. The 'Authorization' header is missing or malformed.");
  }
  const token = signedToken(cloud, bearer);
  if (!token) throw refuse("InvalidAuthenticationToken", "The access token is invalid.");
  if (token.expired) throw refuse("ExpiredAuthenticationToken", "The access token has expired.");
  const { aud, oid, appid } = token.claims;
  const allowed = armAudiences(profile);
  if (!allowed.includes(String(aud).replace(/\/$/, ""))) {
    const message = `The access token has been obtained for wrong audience or resource '${aud}'. It should match one of '${allowed.join("','")}'.`;
    throw refuse("InvalidAuthenticationTokenAudience", message);
  }
  return { objectId: String(oid), clientId: String(appid) };
}
