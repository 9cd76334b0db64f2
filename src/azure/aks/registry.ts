import type { ArmResource } from "../arm/client.ts";
import { type Role, roles } from "../grants/roles.ts";
import { resourceIdSchema } from "../ids.ts";
import type { Existing } from "../references.ts";

export const registryIdSchema = resourceIdSchema("Microsoft.ContainerRegistry/registries");

export const existingRegistry: Existing<{ id: string; pullRole: Role }> = {
  noun: "container registry",
  idSchema: registryIdSchema,
  async find(arm, id) {
    const registry = await arm.get<ArmResource<{ roleAssignmentMode?: string }>>({
      path: id,
      apiVersion: "2025-11-01",
    });
    // A registry with repository permissions accepts AcrPull and ignores it.
    const byRepository = registry?.properties.roleAssignmentMode === "AbacRepositoryPermissions";
    return registry && { id: registry.id, pullRole: byRepository ? roles.repositoryReader : roles.acrPull };
  },
};
