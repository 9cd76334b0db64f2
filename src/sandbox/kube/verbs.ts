import type { SandboxRequest, SandboxResponse } from "../service.ts";
import type { Metadata } from "./api.ts";
import { list, watch } from "./collections.ts";
import { ApiError, badRequest, notAllowed } from "./errors.ts";
import { jsonPatch, mergePatch, strategicPatch } from "./patches.ts";
import type { Registry, Target, WriteOptions } from "./registry.ts";
import { isDryRun, mediaType, readBody } from "./requests.ts";

function writeOptions(request: SandboxRequest): WriteOptions {
  const query = request.url.searchParams;
  if (query.has("dryRun") && !isDryRun(request)) throw badRequest('dryRun: Unsupported value: supported values: "All"');
  return {
    manager: query.get("fieldManager") || (request.headers["user-agent"] ?? "unknown").replace(/\/.*/, ""),
    dryRun: isDryRun(request),
    force: query.get("force") === "true",
    unknownFields: query.get("fieldValidation") === "Strict" ? "strict" : "drop",
  };
}

const unsupported = (request: SandboxRequest) =>
  new ApiError(415, "UnsupportedMediaType", `the body of the request was in an unknown format: ${mediaType(request)}`);

export function objectBody(request: SandboxRequest): unknown {
  if (!["", "application/json", "application/yaml"].includes(mediaType(request))) throw unsupported(request);
  return readBody(request);
}

const invalidOptions = (why: string) => new ApiError(422, "Invalid", `PatchOptions.meta.k8s.io "" is invalid: ${why}`);

function patch(registry: Registry, target: Target, request: SandboxRequest): SandboxResponse {
  const [type, query] = [mediaType(request), request.url.searchParams];
  if (type === "application/apply-patch+yaml") {
    if (!query.get("fieldManager")) throw invalidOptions("fieldManager: Required value: is required for apply patch");
    const status = registry.find(target) ? 200 : 201;
    return { status, json: registry.apply(target, readBody(request), writeOptions(request)) };
  }
  const edit = {
    "application/merge-patch+json": mergePatch,
    "application/json-patch+json": jsonPatch,
    "application/strategic-merge-patch+json": target.resource.schema ? undefined : strategicPatch,
  }[type];
  if (!edit) throw unsupported(request);
  if (query.has("force")) throw invalidOptions("force: Forbidden: may not be specified for non-apply patch");
  return { status: 200, json: registry.patch(target, (live) => edit(live, readBody(request)), writeOptions(request)) };
}

function remove(registry: Registry, target: Target, request: SandboxRequest): SandboxResponse {
  const { preconditions } = (objectBody(request) ?? {}) as { preconditions?: Partial<Metadata> };
  const object = registry.delete(target, { dryRun: writeOptions(request).dryRun, preconditions });
  if (object.metadata.deletionTimestamp) return { status: 200, json: object };
  const details = { name: target.name, kind: target.resource.plural, uid: object.metadata.uid };
  return { status: 200, json: { kind: "Status", apiVersion: "v1", metadata: {}, status: "Success", details } };
}

function serveCollection(registry: Registry, target: Target, request: SandboxRequest): SandboxResponse {
  const query = request.url.searchParams;
  if (request.method === "GET") {
    const watching = ["true", "1"].includes(query.get("watch") ?? "");
    return watching ? watch(registry, target, query, request.signal) : list(registry, target, query);
  }
  if (request.method !== "POST" || (target.resource.namespaced && !target.namespace)) throw notAllowed();
  return { status: 201, json: registry.create(target, objectBody(request), writeOptions(request)) };
}

export function serveTarget(registry: Registry, target: Target, request: SandboxRequest): SandboxResponse {
  if (!target.name) return serveCollection(registry, target, request);
  if (request.method === "GET") return { status: 200, json: registry.get(target) };
  if (request.method === "PATCH") return patch(registry, target, request);
  if (request.method === "DELETE" && !target.status) return remove(registry, target, request);
  if (request.method !== "PUT") throw notAllowed();
  return { status: 200, json: registry.update(target, objectBody(request), writeOptions(request)) };
}
