import type { Problem } from "../../common/problem.ts";
import type { Outcome } from "../../engine/apply.ts";
import { isWork, type Plan } from "../../engine/plan.ts";
import type { Model } from "../model.ts";
import { outputsOf } from "../state.ts";

/**
 * A create that fails returns no state. With a state Terraform would taint the resource, and the next apply would
 * delete a cluster that only needs finishing, or a running one that the create had found by its marker.
 * So the user is told what Terraform does not know of.
 */
export function unrecorded(model: Model, plan: Plan, { knowledge }: Outcome): Problem {
  const standing = plan.changes.filter(
    (change) =>
      change.resource.type.remove &&
      !change.stray &&
      (change.found?.status === "ours" || (isWork(change) && knowledge(change.resource))),
  );
  const labels = standing.map(({ resource }) => resource.definition.label);
  const { id } = outputsOf(model, plan.graph, (resource) => knowledge(resource) ?? plan.expected(resource));
  return {
    code: "not-recorded",
    message: "What this create has made is not in the state, so a destroy would leave it behind.",
    cause: `It stays out so that it is finished and not replaced. So far: ${[...labels, "anything that was under way"].join("; ")}.`,
    fix: `Apply again, which goes on with it. To be rid of it instead, import it${typeof id === "string" ? ` as ${id}` : ""} and destroy it. If it has not come far enough for an import, remove those objects by hand.`,
  };
}
