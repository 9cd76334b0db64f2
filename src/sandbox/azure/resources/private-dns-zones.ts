import { armError } from "../arm/errors.ts";
import type { Model } from "./modelled.ts";

export const privateDnsZones: Model = {
  type: "Microsoft.Network/privateDnsZones",
  pending: { status: 202, state: "Creating", signal: "azure-asyncoperation" },
  alwaysPending: true,
  settle(_call, zone) {
    if (zone.location !== "global") {
      const message = `The provided location '${zone.location}' is not available for resource type '${zone.type}'. List of available regions for the resource type is 'global'.`;
      throw armError(400, "LocationNotAvailableForResourceType", message);
    }
    if (!/^[\w-]+(\.[\w-]+)+$/.test(zone.name)) {
      throw armError(400, "BadRequest", `The zone name '${zone.name}' does not have two or more labels.`);
    }
    return zone;
  },
};
