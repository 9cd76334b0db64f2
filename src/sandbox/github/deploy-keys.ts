import { parseJson } from "../core/json.ts";
import type { SandboxRequest, SandboxResponse } from "../service.ts";
import { failure, notFound, ok, page } from "./responses.ts";
import { type DeployKey, type HostedRepository, login, type Site } from "./site.ts";

function describe(site: Site, { owner, name }: HostedRepository, key: DeployKey) {
  return {
    id: key.id,
    key: key.key,
    url: `${site.address.apiUrl}/repos/${owner}/${name}/keys/${key.id}`,
    title: key.title,
    verified: true,
    created_at: key.createdAt,
    read_only: key.readOnly,
    last_used: null,
    added_by: login,
    enabled: true,
  };
}

const rejectKey = (message: string) =>
  failure(422, "Validation Failed", [{ resource: "PublicKey", code: "custom", field: "key", message }]);

async function create(site: Site, repository: HostedRepository, body: Buffer): Promise<SandboxResponse> {
  const fields = parseJson(body) as Record<string, unknown> | undefined;
  if (!fields) return failure(400, "Problems parsing JSON");
  const { key: line, title = "", read_only: readOnly = false } = fields;
  if (typeof line !== "string") return failure(422, `Invalid request.\n\n"key" wasn't supplied.`);
  if (typeof title !== "string" || typeof readOnly !== "boolean") {
    return failure(422, `Invalid request.\n\n"title" must be a string and "read_only" a boolean.`);
  }

  const { default: ssh2 } = await import("ssh2");
  const key = line.trim().split(/\s+/, 2).join(" ");
  if (!/^(ssh-ed25519|ssh-rsa|ecdsa-sha2-\w+) /.test(key) || ssh2.utils.parseKey(key) instanceof Error) {
    return rejectKey("key is invalid. You must supply a key in OpenSSH public key format");
  }
  if (site.findKey(key)) return rejectKey("key is already in use");

  const createdAt = new Date().toISOString().replace(/\.\d+/, "");
  const deployKey = { id: site.nextId(), key, title, readOnly, createdAt };
  repository.deployKeys.set(deployKey.id, deployKey);
  const json = describe(site, repository, deployKey);
  return { status: 201, headers: { location: json.url }, json };
}

export function serveDeployKeys(site: Site, repository: HostedRepository, request: SandboxRequest, id?: string) {
  if (id === undefined) {
    if (request.method === "POST") return create(site, repository, request.body);
    const keys = [...repository.deployKeys.values()].map((key) => describe(site, repository, key));
    return request.method === "GET" ? page(request.url, keys) : notFound();
  }
  const key = repository.deployKeys.get(Number(id));
  if (key && request.method === "GET") return ok(describe(site, repository, key));
  if (!key || request.method !== "DELETE") return notFound();
  repository.deployKeys.delete(key.id);
  return { status: 204 };
}
