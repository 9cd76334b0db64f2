import { type Reference, reference } from "../engine/reference.ts";
import type { Referenced, Scope } from "../engine/scope.ts";
import { groupNameField } from "./fields.ts";
import { groupIdSchema } from "./ids.ts";
import { referencedManifest } from "./manifest-reference.ts";
import { addExisting, type Existing } from "./references.ts";
import { type GroupOutputs, getGroup, groupId, groupOutputs } from "./resources/resource-group.ts";

const kinds = ["AzureResourceGroup"] as const;

export const existingGroup: Existing<GroupOutputs> = {
  noun: "resource group",
  idSchema: groupIdSchema,
  async find(arm, idOrName) {
    const group = await getGroup(arm, idOrName.startsWith("/") ? idOrName : groupId(arm, idOrName));
    return group && groupOutputs(group);
  },
};

export const groupReference = (description: string) =>
  reference(description, { kinds, id: groupIdSchema, name: groupNameField });

export function referencedGroup(scope: Scope, group: Reference, field: string): Referenced<GroupOutputs> {
  const existing = group.id ?? group.name;
  return existing ? addExisting(scope, existingGroup, existing, field) : referencedManifest(scope, kinds, group, field);
}
