import type { Plan } from "../../engine/plan.ts";
import { reportPlan } from "../../engine/plan-report.ts";
import type { Status } from "../object.ts";
import type { Report } from "./report.ts";

/** What would change, for an object that is only observed. Undefined for one that is managed. */
export function dryRun(plan: Plan, title: string): Status["plan"] {
  const held = reportPlan(plan).changes.filter((change) => change.manifest === title && change.held);
  if (held.length === 0) return undefined;
  const summary = { create: 0, update: 0, replace: 0, delete: 0, wait: 0, none: 0 };
  for (const { action } of held) if (action !== "unknown") summary[action] += 1;
  return { summary, changes: held.filter(({ action }) => action !== "none") };
}

/** An observed object is Ready when it exists, so that it can stand for something that is managed elsewhere. */
export function showDryRun(report: Report): Promise<void> {
  const { plan, outputs, warnings } = report.status;
  const otherManager = warnings?.filter(({ code }) => code === "other-manager") ?? [];
  if (otherManager.length > 0) return report.failed(otherManager);
  const work = Object.entries(plan?.summary ?? {})
    .filter(([action, count]) => action !== "none" && count > 0)
    .map(([action, count]) => `${count} to ${action === "wait" ? "wait for" : action}`);
  const message = `Only observed, as its reconcile policy is skip. ${work.length > 0 ? `Plan: ${work.join(", ")}.` : "No changes."}`;
  return outputs ? report.ready("Observed", message) : report.notReady("NotApplied", message);
}
