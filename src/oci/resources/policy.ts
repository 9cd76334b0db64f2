import type { models } from "oci-identity";
import { diffFields } from "../../engine/diff.ts";
import type { ResourceType } from "../../engine/resource-type.ts";
import { done } from "../../engine/step.ts";
import { diffTags, mergeTags, type Tags } from "../../engine/tags.ts";
import { ifKnown, notKnown } from "../../engine/value.ts";
import { observeOwned } from "../api/owned.ts";
import { homeIdentity, placeOf } from "../api/regions.ts";
import type { Item, Wire } from "../api/wire.ts";
import { parsed, withId } from "../iam/statement.ts";
import { removeIdentityObject, writeIdentityObject } from "./identity-object.ts";

export type Policy = Item & Wire<models.Policy>;

export interface PolicyAddress {
  /** Undefined where it turns out that no policy is needed. */
  readonly compartmentId: string | undefined;
  readonly name: string;
}

export interface PolicyDesired {
  readonly statements: readonly string[];
  /** What `pendingId` stands for in them. */
  readonly subjectId: string | undefined;
  readonly description: string;
  readonly tags: Tags;
}

// OCI records no time of change, and a run that resumes must know whether the statements are still fresh.
const changedTag = "garboard-changed";

type PolicyType = ResourceType<PolicyAddress, PolicyDesired, Policy | undefined, { id: string }>;

function observer(onlyByName: boolean): PolicyType["observe"] {
  return async ({ compartmentId, name }, context) => {
    if (!compartmentId) return { status: "met", needless: true, id: `no policy ${name}`, state: undefined };
    const search = { collection: "policies", query: { compartmentId }, name, onlyByName };
    const found = await observeOwned<Policy>(await homeIdentity(context), search);
    if (found.status === "absent") return found;
    const { freeformTags, timeCreated } = found.state;
    return { ...found, grantedAt: Date.parse(freeformTags?.[changedTag] ?? timeCreated) };
  };
}

export const policy: PolicyType = {
  name: "oci/policy",
  observe: observer(false),

  diff({ address, desired, current }, { marker }) {
    const wanted = ifKnown(desired.statements);
    const statements = wanted && withId(wanted, ifKnown(desired.subjectId));
    const lacking = (some: readonly string[], others: readonly string[] = []) =>
      some.filter((one) => !others.map(parsed).includes(parsed(one)));
    const seen = current && { name: current.name, description: current.description };
    return [
      ...(current ? diffFields({ name: address.name, description: desired.description }, seen, ["name"]) : []),
      ...(statements ? lacking(statements, current?.statements) : [notKnown]).map((to) => ({ field: "statement", to })),
      ...lacking(statements ? (current?.statements ?? []) : [], statements).map((from) => ({
        field: "statement",
        from,
      })),
      ...diffTags(desired.tags, current && (current.freeformTags ?? {}), marker),
    ];
  },

  outputs: (state) => ({ id: state?.id ?? notKnown }),

  converge({ address: { compartmentId = "", name }, desired, current, fields }, context) {
    const changed = current &&
      fields.some(({ field }) => field === "statement") && { [changedTag]: new Date().toISOString() };
    const body: Wire<models.UpdatePolicyDetails> = {
      description: desired.description,
      statements: withId(desired.statements, desired.subjectId),
      freeformTags: { ...mergeTags(current?.freeformTags, desired.tags, context.marker), ...changed },
    };
    return writeIdentityObject("policies", { compartmentId, name }, body, current, context);
  },

  remove: async (_, current, context) => (current ? removeIdentityObject("policies", current, context) : done),
  place: (_, context) => placeOf({}, context),
};

/** Namesakes in other regions or compartments give their policies the same marker. Only the name tells them apart. */
export const derivedPolicy: PolicyType = { ...policy, observe: observer(true) };
