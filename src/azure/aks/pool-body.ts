import type { Marker } from "../../engine/marker.ts";
import { mergeTags } from "../../engine/tags.ts";
import type { PoolProperties } from "./model.ts";
import type { PoolSpec } from "./spec.ts";

export const poolPart = (name: string) => `pool-${name}`;

/** A pool as it is sent, within a new cluster or alone. Whatever else `current` has is kept. */
export function poolProperties(pool: PoolSpec, marker: Marker, current?: PoolProperties): PoolProperties {
  return {
    ...(current ?? { type: "VirtualMachineScaleSets", osType: "Linux", vmSize: pool.vmSize }),
    mode: pool.mode,
    // Once somebody has turned the autoscaler on, the count is its to set.
    count: current?.enableAutoScaling ? current.count : pool.count,
    tags: mergeTags(current?.tags, {}, { ...marker, part: poolPart(pool.name) }),
  };
}
