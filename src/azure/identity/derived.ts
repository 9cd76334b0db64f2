import type { Resource } from "../../engine/resource.ts";
import type { ResourceType } from "../../engine/resource-type.ts";
import type { Scope } from "../../engine/scope.ts";
import type { Input, Value } from "../../engine/value.ts";
import { armFor } from "../arm/client.ts";
import { isForbidden } from "../arm/error.ts";
import { nameIn } from "../ids.ts";
import type { AzureReferenced } from "../manifest-reference.ts";
import { managedIdentity } from "../resources/managed-identity.ts";
import { addRegistration } from "../resources/provider-registration.ts";
import { getIdentity, type IdentityOutputs, identityType } from "./model.ts";

interface Derivation {
  readonly part: string;
  readonly label: string;
  readonly reason: string;
  readonly field: string;
  readonly id: Value<string>;
  /** Undefined for the group's. */
  readonly location: Input<string | undefined>;
  readonly after?: readonly (Resource | Value<unknown>)[];
}

/** An identity that a spec implies without naming it. */
export function deriveIdentity(scope: Scope, derivation: Derivation): AzureReferenced<IdentityOutputs> {
  const { id, location, after = [], ...words } = derivation;
  const identity = scope.add(managedIdentity, {
    ...words,
    after: [addRegistration(scope, identityType, id), ...after],
    address: { id },
    desired: { location, tags: {} },
  });
  return { get: (key) => identity.output(key), ask() {}, container: identity.output("id") };
}

/** Removes the identity that an earlier spec implied. Its name is derived, so there is one place to look. */
export function sweepDerivedIdentity(scope: Scope, part: string, id: Value<string | undefined>): void {
  scope.sweep<{ id: string | undefined }>({
    where: { id },
    async list(address, context) {
      if (!address.id) return [];
      // Most manifests never had one, and their callers need no right to identities.
      const found = await getIdentity(await armFor(context), address.id).catch((error: unknown) => {
        if (!isForbidden(error)) throw error;
      });
      if (!found) return [];
      const label = `managed identity ${nameIn(address.id)}`;
      return [{ type: managedIdentity as ResourceType, id: address.id.toLowerCase(), part, label, address }];
    },
  });
}
