import { azureServices } from "./azure/index.ts";
import type { ClusterHost, Service, Surroundings } from "./service.ts";

/** The simulated systems. The first one that answers for a host gets its requests. */
export async function buildWorld(surroundings: Surroundings): Promise<Service[]> {
  const clusters: ClusterHost = { start: () => Promise.reject(new Error("The sandbox has no Kubernetes API.")) };
  return [...(await azureServices(surroundings, clusters))];
}
