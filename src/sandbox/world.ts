import type { Service, Surroundings } from "./service.ts";

/** The simulated systems. The first one that answers for a host gets its requests. */
export async function buildWorld(_surroundings: Surroundings): Promise<Service[]> {
  return [];
}
