import type { KubeApi, KubeObject } from "../api.ts";
import type { Pass } from "../control-loop.ts";
import { namespaces } from "../resources.ts";
import { collectionsIn } from "./discovery.ts";
import type { Endpoint } from "./endpoint.ts";

const accountKind = { apiVersion: "v1", kind: "ServiceAccount" };
const lookAgainMs = 500;

/** Whether the namespace was empty and has been let go. */
async function drain(endpoint: Endpoint, namespace: KubeObject): Promise<boolean> {
  const { name } = namespace.metadata;
  const occupied = async (path: string) => {
    if (!(await endpoint.find<{ items: unknown[] }>("GET", `${path}?limit=1`))?.items.length) return false;
    await endpoint.find("DELETE", path);
    return true;
  };
  if ((await Promise.all((await collectionsIn(endpoint, name)).map(occupied))).includes(true)) return false;
  await endpoint.call("PUT", `/api/v1/namespaces/${name}/finalize`, { ...namespace, spec: { finalizers: [] } });
  return true;
}

/** Stands in for kube-controller-manager: gives each namespace its default account, and empties deleted ones. */
export function namespaceController(api: KubeApi, endpoint: Endpoint): Pass {
  return async () => {
    const accounts = (await api.list(accountKind)).filter(({ metadata }) => metadata.name === "default");
    const furnished = new Set(accounts.map(({ metadata }) => metadata.namespace));
    let next: number | undefined;
    for (const namespace of await api.list(namespaces)) {
      const { name, deletionTimestamp } = namespace.metadata;
      if (deletionTimestamp) {
        if (!(await drain(endpoint, namespace))) next = Date.now() + lookAgainMs;
      } else if (!furnished.has(name)) {
        await api.apply({ ...accountKind, metadata: { name: "default", namespace: name } }, "kube-controller-manager");
      }
    }
    return next;
  };
}
