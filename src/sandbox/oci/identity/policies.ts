import { z } from "zod";
import type { Call } from "../api/call.ts";
import { collection } from "../api/collection.ts";
import { bind, type Grant } from "./grants.ts";
import { claimName, identityLifecycle, named } from "./named.ts";
import { reformat } from "./statements.ts";

const details = named.extend({ statements: z.array(z.string()).min(1).max(50) });
const changes = details.omit({ name: true }).partial();

/** A statement that an update keeps goes on counting; only new ones lag. */
function content(call: Call, compartmentId: string, statements: string[], earlier: readonly Grant[] = []) {
  const grants = statements
    .flatMap((text) => bind(call.cloud.identity, compartmentId, text))
    .map((grant) => ({ ...grant, since: earlier.find(({ text }) => text === grant.text)?.since ?? grant.since }));
  return { statements: statements.map(reformat), hidden: { grants } };
}

export const policyRoutes = collection(identityLifecycle, {
  type: "policy",
  path: "/policies",
  create(call, { compartmentId }) {
    const { statements, ...fields } = call.parse(details);
    claimName(call, "policy", fields.name);
    return { ...fields, ...content(call, compartmentId, statements) };
  },
  update(call, policy) {
    call.keepFixed(policy, ["name"]);
    const { statements, ...fields } = call.parse(changes);
    return { ...fields, ...(statements && content(call, policy.compartmentId, statements, policy.hidden.grants)) };
  },
});
