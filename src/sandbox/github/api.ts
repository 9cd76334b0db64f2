import type { SandboxRequest, SandboxResponse } from "../service.ts";
import { serveRepository } from "./repositories.ts";
import { failure, notFound, ok } from "./responses.ts";
import { login, organization, type Site } from "./site.ts";

/** Answers for public repositories, which need no token. */
export type PublicRoutes = (path: string) => SandboxResponse | undefined;

async function meta(site: Site): Promise<SandboxResponse> {
  const keys = await site.hostKeys();
  const fingerprints = keys.map((key) => [`SHA256_${key.algorithm.toUpperCase()}`, key.fingerprint]);
  return ok({
    verifiable_password_authentication: false,
    ssh_key_fingerprints: Object.fromEntries(fingerprints),
    ssh_keys: keys.map((key) => key.publicKey),
  });
}

function route(site: Site, request: SandboxRequest, path: string, signedIn: boolean) {
  if (path.startsWith("/repos/")) return signedIn ? serveRepository(site, request, path) : notFound();
  switch (`${request.method} ${path.toLowerCase()}`) {
    case "GET /meta":
      return meta(site);
    case "GET /user":
      return signedIn ? ok({ login, id: 1, type: "User" }) : failure(401, "Requires authentication");
    case `GET /orgs/${organization}`: {
      const settings = signedIn && { deploy_keys_enabled_for_repositories: true };
      return ok({ login: organization, id: 2, type: "Organization", ...settings });
    }
    default:
      return notFound();
  }
}

/** Counts a caller's requests in the current hour. */
function hourlyLimit(limit: number) {
  let used = 0;
  let reset = 0;
  return () => {
    const now = Math.floor(Date.now() / 1000);
    if (now >= reset) [used, reset] = [0, now + 3600];
    const exceeded = used === limit;
    if (!exceeded) used++;
    const headers = {
      "x-ratelimit-limit": `${limit}`,
      "x-ratelimit-remaining": `${limit - used}`,
      "x-ratelimit-used": `${used}`,
      "x-ratelimit-reset": `${reset}`,
      "x-ratelimit-resource": "core",
    };
    return { exceeded, headers };
  };
}

const noUserAgent = {
  status: 403,
  body: "Request forbidden by administrative rules. Please make sure your request has a User-Agent header.",
};

export function githubApi(site: Site, publicRoutes?: PublicRoutes) {
  const [countUser, countAnonymous] = site.address.enterprise ? [] : [hourlyLimit(5000), hourlyLimit(60)];

  async function answer(request: SandboxRequest, path: string, signedIn: boolean): Promise<SandboxResponse> {
    if (request.headers.authorization && !signedIn) return failure(401, "Bad credentials");
    return (request.method === "GET" && publicRoutes?.(path)) || route(site, request, path, signedIn);
  }

  return async (request: SandboxRequest, path: string): Promise<SandboxResponse> => {
    if (!request.headers["user-agent"]) return noUserAgent;
    const signedIn = /^(?:bearer|token) +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1] === site.token;
    const limit = (signedIn ? countUser : countAnonymous)?.();
    const response = limit?.exceeded ? failure(403, "API rate limit exceeded.") : await answer(request, path, signedIn);
    const scopes = signedIn && { "x-oauth-scopes": "read:org, repo" };
    return { ...response, headers: { ...response.headers, ...limit?.headers, ...scopes } };
  };
}
