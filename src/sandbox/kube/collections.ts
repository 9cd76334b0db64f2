import { PassThrough } from "node:stream";
import type { SandboxResponse } from "../service.ts";
import type { KubeObject } from "./api.ts";
import { ApiError, badRequest } from "./errors.ts";
import type { Registry, Target } from "./registry.ts";
import { qualifiedName } from "./resources.ts";
import { type Filter, selection } from "./selectors.ts";
import { type Change, keyOf } from "./store.ts";

export function list(registry: Registry, target: Target, query: URLSearchParams): SandboxResponse {
  const { apiVersion, kind, schema } = target.resource;
  const after = Buffer.from(query.get("continue") ?? "", "base64url").toString();
  if (query.get("continue") && !after.includes("/")) throw badRequest("continue key is not valid");
  const matches = registry
    .list(target)
    .filter(selection(kind, query))
    .filter((object) => keyOf(object.metadata) > after);
  const page = matches.slice(0, Number(query.get("limit")) || undefined);
  const last = page.length < matches.length ? page.at(-1) : undefined;
  const metadata = {
    resourceVersion: `${registry.store.revision}`,
    continue: last && Buffer.from(keyOf(last.metadata)).toString("base64url"),
  };
  // Only the items of a custom resource's list repeat their kind.
  const items = schema ? page : page.map((object) => ({ ...object, apiVersion: undefined, kind: undefined }));
  return { status: 200, json: { apiVersion, kind: `${kind}List`, metadata, items } };
}

function eventType({ before, after, deleted }: Change, matches: Filter): string | undefined {
  const was = before !== undefined && matches(before);
  if (!deleted && matches(after)) return was ? "MODIFIED" : "ADDED";
  return was ? "DELETED" : undefined;
}

export function watch(registry: Registry, target: Target, query: URLSearchParams, ended: AbortSignal): SandboxResponse {
  const { resource, namespace } = target;
  const selected = selection(resource.kind, query);
  const matches: Filter = (object) => (!namespace || object.metadata.namespace === namespace) && selected(object);
  const body = new PassThrough();
  const response = { status: 200, headers: { "content-type": "application/json" }, body };
  const send = (type: string, object: unknown) => body.write(`${JSON.stringify({ type, object })}\n`);
  const report = (change: Change) => {
    const type = change.collection === qualifiedName(resource) && eventType(change, matches);
    if (type) send(type, { ...change.after, apiVersion: resource.apiVersion } satisfies KubeObject);
  };

  const since = Number(query.get("resourceVersion"));
  const missed = since ? registry.store.changesSince(since) : [];
  if (!missed) {
    send("ERROR", new ApiError(410, "Expired", `too old resource version: ${since}`).toStatus());
    body.end();
    return response;
  }
  if (!since) for (const object of registry.list(target).filter(matches)) send("ADDED", object);
  missed.forEach(report);

  const unsubscribe = registry.store.subscribe(report);
  const timer = setTimeout(finish, (Number(query.get("timeoutSeconds")) || 1800) * 1000).unref();
  function finish() {
    unsubscribe();
    clearTimeout(timer);
    body.end();
  }
  ended.addEventListener("abort", finish, { once: true });
  body.once("close", finish);
  return response;
}
