import type { ClusterHost, ClusterRequest, HostedCluster, SandboxRequest, Service, Surroundings } from "../service.ts";
import { controlLoop, type Pass } from "./control-loop.ts";
import type { ControlPlane, RunningCluster } from "./control-plane.ts";
import { errorBody } from "./errors.ts";
import { Gate } from "./gate.ts";
import { Issuer } from "./issuer.ts";
import { kubelet } from "./kubelet.ts";
import { realControlPlane } from "./real/control-plane.ts";
import { isWrite, loggedBody } from "./requests.ts";
import { ApiServer } from "./server.ts";

export interface Cluster extends HostedCluster {
  readonly plane: ControlPlane;
}

/** Hosts a Kubernetes API for each cluster, with a kubelet and the given controllers. */
export class Clusters implements Service, ClusterHost {
  readonly isWrite = isWrite;
  readonly loggedBody = loggedBody;
  readonly errorBody = errorBody;
  readonly #running = new Map<string, Cluster>();
  readonly #starting = new Set<Promise<Cluster>>();

  constructor(
    private readonly surroundings: Surroundings,
    private readonly controllers: (cluster: RunningCluster) => Pass[],
  ) {}

  start(request: ClusterRequest, real = this.surroundings.kube === "real"): Promise<Cluster> {
    const starting = this.#start(request, real).finally(() => this.#starting.delete(starting));
    this.#starting.add(starting);
    return starting;
  }

  async #start(request: ClusterRequest, real: boolean): Promise<Cluster> {
    const { authority, directory, issuers } = this.surroundings;
    const host = request.host.toLowerCase();
    const identity = { ...request, gate: new Gate(request, authority), issuer: new Issuer(request.issuerUrl) };
    const plane = real ? await realControlPlane(identity, directory) : new ApiServer(identity);
    const running = { ...identity, api: plane.api };
    const passes = [kubelet(running, this.surroundings), ...this.controllers(running)];
    const loops = passes.map((pass) => controlLoop(plane.api, pass));
    const { url, keys } = identity.issuer;
    const publishedKey = () => (request.publishesKey?.() === false ? undefined : keys.publicKey);
    if (request.issuerUrl) issuers.set(url, publishedKey);
    const cluster: Cluster = {
      plane,
      admin: identity.gate.admin,
      stop: async () => {
        if (this.#running.get(host) === cluster) this.#running.delete(host);
        if (issuers.get(url) === publishedKey) issuers.delete(url);
        await Promise.all([...loops.map((stopLoop) => stopLoop()), plane.stop()]);
      },
    };
    this.#running.set(host, cluster);
    return cluster;
  }

  answersFor(host: string): boolean {
    return this.#running.has(host);
  }

  handle(request: SandboxRequest) {
    return this.#running.get(request.url.hostname)?.plane.handle(request) ?? { status: 502 };
  }

  async stop(): Promise<void> {
    await Promise.allSettled(this.#starting);
    await Promise.all([...this.#running.values()].map((cluster) => cluster.stop()));
  }
}
