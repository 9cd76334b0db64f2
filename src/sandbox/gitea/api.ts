import { type Forge, organization } from "../git/forge.ts";
import type { Front } from "../git/forge-service.ts";
import type { Profile } from "../git/profile.ts";
import { ok, type Routes, route, tokenOf } from "../git/rest.ts";
import { createRepository, serveRepository } from "./repositories.ts";
import { type Call, failure, host, login, notFound } from "./responses.ts";

export const giteaProfile: Profile = {
  product: "gitea",
  host,
  apiUrl: `https://${host}/api/v1`,
  sshUser: "git",
  onlyRsaHostKey: true,
  login,
  tokenVariable: "GITEA_TOKEN",
  hostVariable: "GITEA_HOST",
  presentedTokens: (credential) =>
    "bearer" in credential ? [credential.bearer] : [credential.password || credential.username],
  wording: {
    anonymous: "Unauthorized",
    badToken: "Failed to authenticate user",
    missing: "Repository not found",
    missingOverSsh: "Gitea: Cannot find repository",
    readOnlyKey: "Gitea: Deploy Key is not authorized to write to this repository.",
    locked: { lines: ["error: Not allowed to push to protected branch main"], reason: "pre-receive hook declined" },
  },
};

const routes = (call: Call): Routes => ({
  "GET /user": () => ok({ login, username: login }),
  [`GET /orgs/${organization}`]: () => ok({ name: organization, username: organization }),
  "POST /user/repos": () => createRepository(call, login),
  [`POST /orgs/${organization}/repos`]: () => createRepository(call, organization),
});

export function giteaFront(forge: Forge): Front {
  return {
    api(request, path) {
      const token = tokenOf(request);
      if (token && token !== forge.token) return failure(401, "invalid username, password or token");
      if (path === "/version") return ok({ version: "1.25.5" });
      if (!token) return path.startsWith("/repos/") ? notFound() : failure(401, "token is required");
      const call = { forge, request };
      return route(routes(call), request.method, path) ?? serveRepository(call, path);
    },
  };
}
