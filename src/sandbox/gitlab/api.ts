import { unescape as decoded } from "node:querystring";
import type { Forge } from "../git/forge.ts";
import type { Front } from "../git/forge-service.ts";
import type { Profile } from "../git/profile.ts";
import { ok, type Routes, route } from "../git/rest.ts";
import { createProject, findNamespace, login, namespaces, serveProject } from "./projects.ts";
import { type Call, failure, notFound, page } from "./responses.ts";

const denied = "HTTP Basic: Access denied.";
const missing = "The project you were looking for could not be found or you don't have permission to view it.";

export const gitlabProfile: Profile = {
  product: "gitlab",
  host: "gitlab.com",
  apiUrl: "https://gitlab.com/api/v4",
  otherSshEndpoint: "altssh.gitlab.com:443",
  sshUser: "git",
  login,
  tokenVariable: "GITLAB_TOKEN",
  tokenPrefix: "glpat-",
  presentedTokens: (credential) => ("username" in credential && credential.username ? [credential.password] : []),
  wording: {
    anonymous: denied,
    badToken: denied,
    missing,
    missingOverSsh: `ERROR: ${missing}`,
    readOnlyKey: "ERROR: This deploy key does not have write access to this project.",
    locked: {
      lines: ["GitLab: You are not allowed to push code to protected branches on this project."],
      reason: "pre-receive hook declined",
    },
  },
};

function routes(call: Call): Routes {
  const search = call.request.url.searchParams.get("search")?.toLowerCase() ?? "";
  return {
    "GET /user": () => ok({ id: 1, username: login, state: "active" }),
    "GET /personal_access_tokens/self": () => ok({ id: 1, user_id: 1, scopes: ["api"], active: true, revoked: false }),
    "GET /namespaces": () =>
      page(
        call,
        namespaces.filter(({ full_path }) => full_path.includes(search)),
      ),
    "GET /namespaces/:": (id) => (findNamespace(id) ? ok(findNamespace(id)) : notFound("Namespace")),
    "GET /groups/:": (id) => (findNamespace(id)?.kind === "group" ? ok(findNamespace(id)) : notFound("Group")),
    "POST /projects": () => createProject(call),
  };
}

export function gitlabFront(forge: Forge): Front {
  return {
    api(request, path) {
      const { method, headers } = request;
      const token = headers["private-token"] ?? headers.authorization?.replace(/^bearer +/i, "");
      const [, project, rest = ""] = /^\/projects\/([^/]+)(.*)$/.exec(path) ?? [];
      if (token === undefined && project && method === "GET" && !rest) return notFound("Project");
      if (token !== forge.token) return failure(401, "401 Unauthorized");
      const call = { forge, request };
      const answer = project ? serveProject(call, decoded(project), rest) : route(routes(call), method, path);
      return answer ?? { status: 404, json: { error: "404 Not Found" } };
    },
  };
}
