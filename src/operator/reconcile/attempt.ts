import { ProblemError } from "../../common/problem.ts";
import { annotations } from "../../engine/annotations.ts";
import { applyPlan, type Outcome, timeoutProblems } from "../../engine/apply.ts";
import type { PlanOptions } from "../../engine/authority.ts";
import { type Manifest, manifestKey } from "../../engine/manifest.ts";
import { hasChanges, type Plan } from "../../engine/plan.ts";
import type { Run } from "../../engine/session.ts";
import type { Api } from "../api/client.ts";
import type { Entry } from "../store.ts";
import { protectOwnCluster } from "./own-cluster.ts";
import type { Report } from "./report.ts";
import type { Services } from "./services.ts";

export interface Member {
  readonly entry: Entry;
  readonly report: Report;
}

export interface Attempt {
  /** The key under which the queue runs it. */
  readonly key: string;
  /** One, unless several refer to each other in a circle. */
  readonly members: readonly Member[];
  readonly run: Run;
  readonly api: Api;
  readonly services: Services;
}

export function memberFor({ members }: Attempt, manifest: Manifest): Member | undefined {
  return members.find(({ entry }) => entry.key === manifestKey(manifest));
}

/** What the plans for both goals have in common. */
export function planOptions(attempt: Attempt): Pick<PlanOptions, "targets" | "waived"> {
  const lists = attempt.members.map(({ entry }) => entry.object.metadata.annotations?.[annotations.waive] ?? "");
  return {
    targets: (manifest) => memberFor(attempt, manifest) !== undefined,
    waived: lists.flatMap((list) => list.split(/[\s,]+/)),
  };
}

/** Applies a plan that has no problem. Throws unless everything reaches its goal. */
export async function carryOut(plan: Plan, { members, run, api, services }: Attempt): Promise<Outcome> {
  for (const { entry } of members) {
    if (entry.validated.manifest) await protectOwnCluster(plan, entry.validated.manifest, run, api);
  }
  if (hasChanges(plan)) await Promise.all(members.map(({ report }) => report.progress()));
  const outcome = await applyPlan(plan, run);
  services.sharedObjects.applied(plan);
  if (outcome.changed > 0) for (const { entry } of members) services.finished(entry.key);
  if (outcome.complete) return outcome;
  throw new ProblemError(...outcome.problems, ...timeoutProblems(outcome));
}
