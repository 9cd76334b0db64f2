import { join } from "node:path";
import { gitHosts } from "../git/hosts.ts";
import { Clusters } from "../kube/clusters.ts";
import { standaloneClusters } from "../kube/standalone.ts";
import type { ClusterHost, Service, Surroundings } from "../service.ts";
import { fluxControllers } from "./controllers.ts";
import { podNetwork } from "./network.ts";
import { openCatalog } from "./release/catalog.ts";
import { fluxProject, releaseAssets } from "./release/downloads.ts";

/** The Git hosts, Flux's releases, and the clusters in which Flux can run. Pods reach whatever `world` comes to hold. */
export async function gitOpsServices(surroundings: Surroundings, world?: Service[]) {
  const { directory } = surroundings;
  const catalog = await openCatalog(join(directory, "flux-releases"), process.env.GARBOARD_SANDBOX_FLUX_RELEASES);
  const hosts = await gitHosts(surroundings, fluxProject(catalog));
  const network = podNetwork(surroundings, world ?? hosts);
  const clusters = new Clusters(surroundings, ({ api }) => fluxControllers(api, network, directory));
  const services: Service[] = [
    ...hosts,
    releaseAssets(catalog),
    clusters,
    await standaloneClusters(clusters, surroundings),
  ];
  return { services, clusterHost: clusters as ClusterHost };
}
