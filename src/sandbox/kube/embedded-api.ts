import { isDeepStrictEqual } from "node:util";
import type { Kind, KubeApi, KubeObject, Reference } from "./api.ts";
import { mergePatch } from "./patches.ts";
import type { Registry, Target } from "./registry.ts";

/** The controllers' view of an embedded cluster. Their calls stay out of the request log. */
export function embeddedApi(registry: Registry): KubeApi {
  const resourceOf = ({ apiVersion, kind }: Kind) =>
    registry.resources().find((resource) => resource.apiVersion === apiVersion && resource.kind === kind);

  function targetOf(reference: Reference): Target {
    const resource = resourceOf(reference);
    if (!resource) throw new Error(`no matches for kind "${reference.kind}" in version "${reference.apiVersion}"`);
    const { name, namespace } = reference.metadata;
    if (resource.namespaced && !namespace) throw new Error("namespace not specified");
    return { resource, name, namespace: resource.namespaced ? namespace : undefined };
  }

  const find = (reference: Reference) => resourceOf(reference) && registry.find(targetOf(reference));

  return {
    async list<T extends KubeObject>(kind: Kind) {
      const resource = resourceOf(kind);
      return (resource ? registry.list({ resource }) : []) as T[];
    },
    get: async <T extends KubeObject>(reference: Reference) => find(reference) as T | undefined,
    apply: async (object, manager, options) =>
      registry.apply(targetOf(object), object, { manager, force: true, ...options }),
    async patch(reference, patch, manager) {
      registry.patch(targetOf(reference), (live) => mergePatch(live, patch), { manager });
    },
    async patchStatus(reference, status) {
      const target = { ...targetOf(reference), status: true };
      // Every look at the cluster reports on every Deployment, mostly with no news.
      const { status: current } = registry.get(target);
      if (isDeepStrictEqual(mergePatch(current, status), current)) return;
      registry.patch(target, (live) => mergePatch(live, { status }), { manager: "status" });
    },
    async delete(reference) {
      if (find(reference)) registry.delete(targetOf(reference));
    },
    onChange: (listener) => registry.store.subscribe(listener),
  };
}
