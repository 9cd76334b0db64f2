import { azureServices } from "./azure/index.ts";
import { gitOpsServices } from "./flux/index.ts";
import type { Service, Surroundings } from "./service.ts";

/** The simulated systems. The first one that answers for a host gets its requests. */
export async function buildWorld(surroundings: Surroundings): Promise<Service[]> {
  const gitOps = await gitOpsServices(surroundings);
  return [...gitOps.services, ...(await azureServices(surroundings, gitOps.clusterHost))];
}
