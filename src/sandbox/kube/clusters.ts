import type { Authority, ClusterHost, Service } from "../service.ts";
import type { KubeApi } from "./api.ts";
import { controlLoop, type Pass } from "./control-loop.ts";
import { embeddedApi } from "./embedded-api.ts";
import { ApiError } from "./errors.ts";
import { kubelet } from "./kubelet.ts";
import { isWrite, loggedBody } from "./requests.ts";
import { ApiServer } from "./server.ts";

/** Hosts an embedded Kubernetes API for each cluster, with a kubelet and the given controllers. */
export function embeddedClusters(authority: Authority, controllers: (api: KubeApi) => Pass[]): Service & ClusterHost {
  const clusters = new Map<string, { server: ApiServer; stop(): Promise<void> }>();
  return {
    async start(request) {
      const host = request.host.toLowerCase();
      const server = new ApiServer(request, authority);
      const api = embeddedApi(server.registry);
      const loops = [kubelet(api), ...controllers(api)].map((pass) => controlLoop(api, pass));
      async function stop() {
        if (clusters.get(host)?.server === server) clusters.delete(host);
        server.stop();
        await Promise.all(loops.map((stopLoop) => stopLoop()));
      }
      clusters.set(host, { server, stop });
      return { admin: server.admin, stop };
    },
    answersFor: (host) => clusters.has(host),
    handle: (request) => clusters.get(request.url.hostname)?.server.handle(request) ?? { status: 502 },
    isWrite,
    loggedBody,
    errorBody: ({ status, code, message }) => new ApiError(status, code, message).toStatus(),
    async stop() {
      await Promise.all([...clusters.values()].map((cluster) => cluster.stop()));
    },
  };
}
