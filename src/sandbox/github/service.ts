import { gitCall, isPush, serveGit } from "../git/smart-http.ts";
import { sshServer } from "../git/ssh-server.ts";
import type { SandboxRequest, SandboxResponse, Service } from "../service.ts";
import { githubApi, type PublicRoutes } from "./api.ts";
import { failure } from "./responses.ts";
import type { Site, SiteAddress } from "./site.ts";

export const githubCom: SiteAddress = {
  host: "github.com",
  apiUrl: "https://api.github.com",
  sshEndpoints: ["github.com:22", "ssh.github.com:443"],
  tokenVariable: "GITHUB_TOKEN",
  enterprise: false,
};

export const enterpriseServer: SiteAddress = {
  host: "github.acme.example",
  apiUrl: "https://github.acme.example/api/v3",
  sshEndpoints: ["github.acme.example:22"],
  tokenVariable: "GH_ENTERPRISE_TOKEN",
  enterprise: true,
};

/** Other people's public projects on a site. */
export interface PublicProjects {
  readonly api: PublicRoutes;
  readonly web: PublicRoutes;
}

export function githubService(site: Site, projects?: PublicProjects): Service {
  const { host, apiUrl, sshEndpoints } = site.address;
  const api = githubApi(site, projects?.api);
  const serveSsh = sshServer(site, site.hostKeys);
  const callOf = (request: SandboxRequest) => (request.url.hostname === host ? gitCall(request) : undefined);

  function handle(request: SandboxRequest): Promise<SandboxResponse> | SandboxResponse {
    const address = `https://${request.url.hostname}${request.url.pathname}`;
    if (address.startsWith(`${apiUrl}/`)) return api(request, address.slice(apiUrl.length));
    const call = callOf(request);
    if (call) return serveGit(site, call, request);
    return projects?.web(request.url.pathname) ?? { status: 404, body: "Not Found" };
  }

  return {
    answersFor: (name) => name === host || name === new URL(apiUrl).hostname,
    handle,
    errorBody: ({ status, message }) => failure(status, message).json,
    isWrite(request) {
      const call = callOf(request);
      return call ? isPush(call) : !["GET", "HEAD"].includes(request.method);
    },
    tunnel: (name, port) => (sshEndpoints.includes(`${name}:${port}`) ? serveSsh : undefined),
    inventory: () =>
      [...site.repositories].flatMap(([path, { deployKeys }]) =>
        [...deployKeys.keys()].map((id) => ({ type: "github/deploy-key", id: `${host}/${path}/keys/${id}` })),
      ),
  };
}
