import type { SandboxRequest, SandboxResponse, Service } from "../../service.ts";
import type { Cloud } from "../cloud.ts";
import { catchingRefusals } from "../refusal.ts";
import { secretOf, signedToken } from "./bearer.ts";
import { entraError } from "./errors.ts";
import { issueToken } from "./token.ts";

export function entraService(cloud: Cloud): Service {
  return {
    answersFor: (host) => cloud.profile.loginHosts.includes(host),
    handle: (request) => catchingRefusals(() => route(cloud, request)),
    tokenCloud: (request) => signedToken(cloud, secretOf(request)) && cloud.profile.name,
    isWrite: () => false,
    // Only named fields, so that no credential can reach the log under a name that it does not know.
    loggedBody: (request) =>
      request.method === "POST"
        ? Object.fromEntries(["grant_type", "client_id", "scope"].map((name) => [name, formOf(request).get(name)]))
        : null,
    errorBody: ({ message }) => ({ error: "temporarily_unavailable", error_description: message }),
  };
}

const formOf = (request: SandboxRequest) => new URLSearchParams(request.body.toString());

function route(cloud: Cloud, request: SandboxRequest): SandboxResponse {
  const { method, url } = request;
  const [, tenant = "", ...rest] = url.pathname.split("/");
  const endpoint = `${method} ${rest.join("/")}`;
  if (endpoint === "GET discovery/instance") return { status: 200, json: instance(cloud, url) };
  const isToken = endpoint === "POST oauth2/v2.0/token";
  if (!isToken && endpoint !== "GET v2.0/.well-known/openid-configuration") return { status: 404 };
  if (tenant.toLowerCase() !== cloud.ids.tenant) {
    const text = `Tenant '${tenant}' not found. Check that you have the correct tenant ID and are signing into the correct cloud.`;
    throw entraError(isToken ? "invalid_request" : "invalid_tenant", 90002, text);
  }
  return isToken
    ? issueToken(cloud, formOf(request), url)
    : { status: 200, json: configuration(`${url.origin}/${cloud.ids.tenant}`) };
}

function configuration(authority: string) {
  return {
    issuer: `${authority}/v2.0`,
    token_endpoint: `${authority}/oauth2/v2.0/token`,
    token_endpoint_auth_methods_supported: ["client_secret_post", "private_key_jwt"],
    authorization_endpoint: `${authority}/oauth2/v2.0/authorize`,
    end_session_endpoint: `${authority}/oauth2/v2.0/logout`,
    jwks_uri: `${authority}/discovery/v2.0/keys`,
  };
}

function instance({ profile, ids }: Cloud, { origin, hostname }: URL) {
  return {
    tenant_discovery_endpoint: `${origin}/${ids.tenant}/v2.0/.well-known/openid-configuration`,
    "api-version": "1.1",
    metadata: [{ preferred_network: hostname, preferred_cache: hostname, aliases: profile.loginHosts }],
  };
}
