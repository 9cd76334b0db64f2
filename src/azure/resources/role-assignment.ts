import { causeOf } from "../../common/problem.ts";
import { type Check, undecided } from "../../engine/check.ts";
import { diffFields } from "../../engine/diff.ts";
import { markerInText, markerText, sameManifest, sameOwner } from "../../engine/marker.ts";
import { absent, type ResourceType } from "../../engine/resource-type.ts";
import type { Context } from "../../engine/session.ts";
import { done, type Step, waiting } from "../../engine/step.ts";
import { ifKnown, notKnown } from "../../engine/value.ts";
import { type Arm, armFor } from "../arm/client.ts";
import { hasCode } from "../arm/error.ts";
import { authorizationApi, checkAction } from "../arm/permissions.ts";
import { placeOf } from "../arm/place.ts";
import { type Assignment, assignmentName, assignmentType, grantMarker, listAssignments } from "../grants/assignment.ts";
import type { Role } from "../grants/roles.ts";
import { checkSharing } from "../grants/sharing.ts";
import { nameIn, sameId, subscriptionIn } from "../ids.ts";

// Entra took 42 s to show a new identity in recorded traffic.
const replicationBudgetMs = 3 * 60_000;

export interface GrantAddress {
  readonly scope: string;
  readonly role: Role;
  readonly principalId: string;
  /** See `grantMarker`. */
  readonly anchor: string | undefined;
}

export interface GrantDesired {
  /** Stating it spares Azure a directory lookup that fails for a new principal. */
  readonly principalType: string | undefined;
}

export interface GrantOutputs {
  readonly id: string;
  readonly principalId: string;
  readonly roleDefinitionId: string;
  readonly scope: string;
}

const pathOf = ({ scope, role, principalId }: GrantAddress) => ({
  path: `${scope}/providers/${assignmentType}/${assignmentName(scope, role.guid, principalId)}`,
  apiVersion: authorizationApi,
});

export const roleAssignment: ResourceType<GrantAddress, GrantDesired, Assignment, GrantOutputs> = {
  name: "azure/role-assignment",

  async observe(address, context) {
    const arm = await armFor(context);
    const state = (await arm.get<Assignment>(pathOf(address))) ?? (await equalGrant(arm, address));
    if (!state) return absent;
    const owner = markerInText(state.properties.description);
    const marker = grantMarker(context.marker, address.anchor, arm);
    const otherManagers = sameManifest(owner, marker) && owner.part === marker.part ? "foreign" : "met";
    const status = sameOwner(owner, marker) ? "ours" : otherManagers;
    const grantedAt = Date.parse(state.properties.createdOn ?? "") || Date.now();
    // The same kind and anchor under another name or stack is a manifest that has been renamed.
    const renamed = owner?.kind === marker.kind && owner.part === marker.part;
    // A condition is somebody's decision, and any other marker is that manifest's claim.
    const adoptable = (!owner || renamed) && !state.properties.condition;
    return { status, id: state.id.toLowerCase(), state, owner, grantedAt, adoptable };
  },

  diff({ address: { role, principalId, scope }, current }) {
    return current
      ? []
      : diffFields({ role: ifKnown(role)?.name ?? notKnown, principal: principalId, scope }, undefined);
  },

  outputs: ({ id, properties: { principalId, roleDefinitionId, scope } }) => ({
    id,
    principalId,
    roleDefinitionId,
    scope,
  }),

  async check({ address, action, current, goal, removing }, context) {
    const anchor = ifKnown(address.anchor);
    const shared =
      current && anchor && action === "delete"
        ? await checkSharing(await armFor(context), current, anchor, removing)
        : [];
    const limited = current?.properties.condition && goal === "apply" ? [conditional(current)] : [];
    return [...(await checkAction(context, assignmentType, action, ifKnown(address.scope))), ...limited, ...shared];
  },

  converge: ({ address, desired, current }, context) =>
    current ? mark(address, current, context) : assign(address, desired, context, Date.now()),

  async remove(_, { id }, context) {
    await (await armFor(context)).send("DELETE", { path: id, apiVersion: authorizationApi });
    return done;
  },

  // Two manifests may ask for one grant. The second then finds it met.
  queue: (address) => pathOf(address).path.toLowerCase(),
  place: ({ scope }, context) => placeOf(scope, context),
};

async function equalGrant(arm: Arm, address: GrantAddress): Promise<Assignment | undefined> {
  const { scope, role, principalId } = address;
  const listed = await listAssignments(arm, scope, `principalId eq '${principalId}'`);
  return listed.find(
    ({ name, properties }) =>
      // The direct read has just missed ours, so a listing that still has it is stale.
      !sameId(name, nameIn(pathOf(address).path)) &&
      sameId(properties.scope, scope) &&
      sameId(properties.principalId, principalId) &&
      sameId(nameIn(properties.roleDefinitionId), role.guid),
  );
}

const descriptionOf = ({ anchor }: GrantAddress, arm: Arm, { marker }: Context) =>
  `Managed by Garboard ${markerText(grantMarker(marker, anchor, arm))}`;

/** Adoption. The assignment keeps its name, so it never stops counting. */
async function mark(address: GrantAddress, { id, properties }: Assignment, context: Context): Promise<Step> {
  const arm = await armFor(context);
  const theirs = markerInText(properties.description) ? "" : (properties.description ?? "");
  const description = `${theirs} ${descriptionOf(address, arm, context)}`.trim();
  await arm.send(
    "PUT",
    { path: id, apiVersion: authorizationApi },
    { body: { properties: { ...properties, description } } },
  );
  return done;
}

async function assign(address: GrantAddress, desired: GrantDesired, context: Context, since: number): Promise<Step> {
  const arm = await armFor(context);
  const subscription = subscriptionIn(address.scope);
  const properties = {
    roleDefinitionId: `${subscription ? `/subscriptions/${subscription}` : ""}/providers/Microsoft.Authorization/roleDefinitions/${address.role.guid}`,
    principalId: address.principalId,
    principalType: desired.principalType,
    description: descriptionOf(address, arm, context),
  };
  try {
    await arm.send("PUT", pathOf(address), { body: { properties } });
    return done;
  } catch (error) {
    if (hasCode(error, "RoleAssignmentExists")) return done;
    if (!hasCode(error, "PrincipalNotFound") || Date.now() - since > replicationBudgetMs) throw error;
    return waiting("Entra to replicate the principal", {
      cause: causeOf(error),
      fix: "Check that this is the principal's object id, not its client id, and that it is in this tenant.",
      resume: (next) => assign(address, desired, next, since),
    });
  }
}

function conditional({ id }: Assignment): Check {
  return undecided("grants", {
    code: "grant-has-condition",
    message: `The existing grant ${id} has a condition, so it may allow less than the manifest asks for.`,
    fix: "Review the condition. Azure allows no second assignment of one role to one principal at one scope.",
  });
}
