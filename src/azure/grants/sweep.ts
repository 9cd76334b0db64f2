import type { Problem } from "../../common/problem.ts";
import { markerInText, markerText } from "../../engine/marker.ts";
import type { ResourceType } from "../../engine/resource-type.ts";
import type { Marked, Scope } from "../../engine/scope.ts";
import type { Context } from "../../engine/session.ts";
import type { Inputs } from "../../engine/value.ts";
import { type Arm, armFor } from "../arm/client.ts";
import { isForbidden } from "../arm/error.ts";
import { nameIn, subscriptionsIn } from "../ids.ts";
import { type GrantAddress, roleAssignment } from "../resources/role-assignment.ts";
import { type Assignment, grantMarker, listAssignments } from "./assignment.ts";
import { roles } from "./roles.ts";

interface Where {
  readonly anchor: string | undefined;
  /** To search besides the credential's own and the anchor's. */
  readonly subscriptions: readonly string[];
  /** False where there can be no such grant, which spares the listing. */
  readonly only?: boolean;
}

/** Finds the manifest's grants, so that one which it no longer asks for is removed. */
export function sweepGrants(scope: Scope, where: Inputs<Where>): void {
  scope.sweep<Where>({ where, list });
}

async function list({ anchor, subscriptions, only = true }: Where, context: Context, warn: (problem: Problem) => void) {
  if (!only) return [];
  const arm = await armFor(context);
  const marker = markerText(grantMarker(context.marker, anchor, arm));
  const searched = new Set([...subscriptionsIn([arm.subscription, anchor]), ...subscriptions]);
  const searches = [...searched].map(async (subscription) => {
    const byMarker = await markedGrants(arm, subscription).catch((error: unknown) => {
      if (!isForbidden(error)) throw error;
      warn(unsearchable(subscription));
    });
    return byMarker?.get(marker) ?? [];
  });
  return (await Promise.all(searches)).flat().map((assignment) => asMarked(assignment, anchor));
}

/** One listing serves every manifest of the plan. */
export function markedGrants(arm: Arm, subscription: string): Promise<Map<string, Assignment[]>> {
  return arm.recent(`marked grants ${subscription}`, async () => {
    const byMarker = new Map<string, Assignment[]>();
    for (const assignment of await listAssignments(arm, `/subscriptions/${subscription}`)) {
      const marker = markerInText(assignment.properties.description);
      if (marker) byMarker.set(markerText(marker), [...(byMarker.get(markerText(marker)) ?? []), assignment]);
    }
    return byMarker;
  });
}

function asMarked({ id, name, properties }: Assignment, anchor: string | undefined): Marked {
  const { scope, principalId } = properties;
  const guid = nameIn(properties.roleDefinitionId).toLowerCase();
  const role = Object.values(roles).find((known) => known.guid === guid) ?? { name: `role ${guid}`, guid };
  const address: GrantAddress = { scope, role, principalId, anchor };
  const label = `${role.name} for ${principalId} on ${nameIn(scope)}`;
  return { type: roleAssignment as ResourceType, id: id.toLowerCase(), part: `grant-${name}`, label, address };
}

function unsearchable(subscription: string): Problem {
  return {
    code: "azure-permission-unknown",
    message: `The caller may not list the role assignments of subscription ${subscription}, so a grant that was dropped from a manifest would stay there.`,
    fix: "Give the caller Microsoft.Authorization/roleAssignments/read on that subscription.",
  };
}
