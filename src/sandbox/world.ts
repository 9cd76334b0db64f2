import { azureServices } from "./azure/index.ts";
import { gitOpsServices } from "./flux/index.ts";
import { ociServices } from "./oci/index.ts";
import type { Service, Surroundings } from "./service.ts";

/** Adds the simulated systems to `world`. The first one that answers for a host gets its requests. */
export async function buildWorld(surroundings: Surroundings, world: Service[]): Promise<void> {
  const gitOps = await gitOpsServices(surroundings, world);
  const clouds = await Promise.all(
    [azureServices, ociServices].map((cloud) => cloud(surroundings, gitOps.clusterHost)),
  );
  world.push(...gitOps.services, ...clouds.flat());
}
