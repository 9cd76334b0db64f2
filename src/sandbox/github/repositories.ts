import type { SandboxRequest, SandboxResponse } from "../service.ts";
import { serveDeployKeys } from "./deploy-keys.ts";
import { failure, notFound, ok, page } from "./responses.ts";
import type { HostedRepository, Site } from "./site.ts";

function describe({ address }: Site, { id, owner, name }: HostedRepository) {
  const path = `${owner}/${name}`;
  return {
    id,
    name,
    full_name: path,
    owner: { login: owner, type: "Organization" },
    private: true,
    visibility: "private",
    archived: false,
    disabled: false,
    default_branch: "main",
    url: `${address.apiUrl}/repos/${path}`,
    html_url: `https://${address.host}/${path}`,
    clone_url: `https://${address.host}/${path}.git`,
    ssh_url: `git@${address.host}:${path}.git`,
    permissions: { admin: true, maintain: true, push: true, triage: true, pull: true },
  };
}

async function serveBranches(repository: HostedRepository, url: URL, wanted?: string): Promise<SandboxResponse> {
  const heads = await repository.storage.branches();
  const branches = heads.map(({ name, sha }) => ({ name, commit: { sha }, protected: false }));
  if (wanted === undefined) return page(url, branches);
  const branch = branches.find(({ name }) => name === decodeURIComponent(wanted));
  return branch ? ok(branch) : failure(404, "Branch not found");
}

/** Everything under `/repos/`, for a caller who has signed in. */
export function serveRepository(site: Site, request: SandboxRequest, path: string) {
  const [, name = "", section, item] = /^\/repos\/([^/]+\/[^/]+)(?:\/([^/]+)(?:\/(.+))?)?$/.exec(path) ?? [];
  const repository = site.repository(name);
  if (!repository) return notFound();
  if (section === "keys") return serveDeployKeys(site, repository, request, item);
  if (request.method !== "GET") return notFound();
  if (section === "branches") return serveBranches(repository, request.url, item);
  return section ? notFound() : ok(describe(site, repository));
}
