import { digest } from "../../common/digest.ts";
import type { Referenced, Scope } from "../../engine/scope.ts";
import { type Input, Value } from "../../engine/value.ts";
import type { ArmResource } from "../arm/client.ts";
import { type Role, roles } from "../grants/roles.ts";
import { subscriptionIn } from "../ids.ts";
import { addExisting, type Existing } from "../references.ts";
import { roleAssignment } from "../resources/role-assignment.ts";
import { clusterPrincipal } from "./cluster-reference.ts";
import type { ClusterProvided } from "./outputs.ts";
import { existingRegistry } from "./registry.ts";
import { type ClusterSpec, podIdentityIdSchema } from "./spec.ts";

const existingIdentity: Existing<{ id: string }> = {
  noun: "managed identity",
  idSchema: podIdentityIdSchema,
  find: (arm, id) => arm.get<ArmResource<unknown>>({ path: id, apiVersion: "2023-01-31" }),
};

interface Need {
  readonly part: string;
  /** The role's usual name, for the plan's line. */
  readonly title: string;
  readonly role: Input<Role>;
  readonly on: Value<string>;
  /** The field of the spec that asks for it. */
  readonly reason: string;
}

/** The grants for the kubelet identity that `pullFrom` and `aadPodIdentity` stand for. */
export function addKubeletGrants(
  scope: Scope,
  spec: ClusterSpec,
  cluster: Pick<Referenced<ClusterProvided>, "get">,
): void {
  for (const { part, title, role, on, reason } of [
    ...pullNeeds(scope, spec),
    ...podIdentityNeeds(scope, spec, cluster),
  ]) {
    const field = `spec.${reason}`;
    const principalId = clusterPrincipal(scope, cluster, "kubeletIdentity", field);
    scope.add(roleAssignment, {
      part,
      label: `${title} for the kubelet identity`,
      reason,
      field,
      address: { scope: on, role, principalId, anchor: cluster.get("id") },
      desired: { principalType: "ServicePrincipal" },
    });
  }
}

function pullNeeds(scope: Scope, { pullFrom }: ClusterSpec): Need[] {
  return pullFrom.map(({ id = "" }, index) => {
    const reason = `pullFrom[${index}]`;
    const registry = addExisting(scope, existingRegistry, id, `spec.${reason}`);
    const part = `pull-${digest(id.toLowerCase(), 12)}`;
    return { part, title: roles.acrPull.name, role: registry.get("pullRole"), on: registry.get("id"), reason };
  });
}

function podIdentityNeeds(
  scope: Scope,
  { aadPodIdentity }: ClusterSpec,
  cluster: Pick<Referenced<ClusterProvided>, "get">,
): Need[] {
  if (!aadPodIdentity) return [];
  const need = (part: string, role: Role, on: Value<string>, reason: string) => ({
    part,
    title: role.name,
    role,
    on,
    reason,
  });
  const nodeGroup = Value.all({ id: cluster.get("id"), name: cluster.get("nodeResourceGroup") }).map(
    ({ id, name }) => `/subscriptions/${subscriptionIn(id)}/resourceGroups/${name}`,
  );
  return [
    need("node-identities", roles.identityOperator, nodeGroup, "aadPodIdentity"),
    need("node-machines", roles.machineContributor, nodeGroup, "aadPodIdentity"),
    ...aadPodIdentity.identities.map(({ id = "" }, index) => {
      const reason = `aadPodIdentity.identities[${index}]`;
      const on = addExisting(scope, existingIdentity, id, `spec.${reason}`).get("id");
      return need(`pod-identity-${digest(id.toLowerCase(), 12)}`, roles.identityOperator, on, reason);
    }),
  ];
}
