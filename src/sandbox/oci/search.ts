import { z } from "zod";
import type { Routes } from "./api/call.ts";
import { OciError } from "./api/errors.ts";
import { page } from "./api/paging.ts";
import type { Type } from "./model.ts";

const resourceTypes: Partial<Record<Type, string>> = { key: "Key", vault: "Vault" };
const search = z.object({ type: z.literal("Structured"), query: z.string() });
const byIdentifier = /^query\s+(key|vault|all)\s+resources\s+where\s+identifier\s*==?\s*'([^']*)'$/i;

/** Resource Search, only as far as finding a key or a vault by its OCID. */
export const searchRoutes: Routes = {
  "POST /resources"(call) {
    const [, wanted, id] = byIdentifier.exec(call.parse(search).query.trim()) ?? [];
    if (!wanted) {
      const message = "The sandbox understands only: query key|vault|all resources where identifier = 'OCID'";
      throw new OciError(400, "CannotParseRequest", message);
    }
    const found = call.store.entries().flatMap(({ type, object }) => {
      const resourceType = resourceTypes[type];
      if (!resourceType || object.id !== id || !["all", type].includes(wanted.toLowerCase())) return [];
      const { compartmentId, lifecycleState, timeCreated, freeformTags, definedTags } = object;
      const displayName = Reflect.get(object, "displayName");
      return [
        {
          resourceType,
          identifier: id,
          displayName,
          compartmentId,
          lifecycleState,
          timeCreated,
          freeformTags,
          definedTags,
        },
      ];
    });
    return { json: { items: page(call, found).json } };
  },
};
