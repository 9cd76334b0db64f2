import type { ChangeReport, FieldReport, PlanReport } from "../../engine/plan-report.ts";
import type { Action } from "../../engine/resource-type.ts";
import { counted, paint } from "./style.ts";

const looks = {
  create: ["+", "green"],
  update: ["~", "yellow"],
  replace: ["!", "red"],
  delete: ["-", "red"],
  wait: [".", "cyan"],
  none: ["=", "dim"],
} as const;

export function renderPlan(report: PlanReport): string {
  return [...renderChanges(report), [...renderChecks(report), renderSummary(report)].join("\n")].join("\n\n");
}

/** One block of lines for each manifest that has something to show. */
export function renderChanges(report: PlanReport): string[] {
  const blocks = new Map<string, { place?: string; lines: string[] }>();
  for (const change of report.changes) {
    if (change.action === "unknown" || (change.action === "none" && !change.note)) continue;
    const block = blocks.get(change.manifest) ?? { place: change.place, lines: [] };
    blocks.set(change.manifest, block);
    block.lines.push(
      ...renderChange(change.place === block.place ? { ...change, place: undefined } : change, change.action),
    );
  }
  return [...blocks].map(([manifest, { place, lines }]) =>
    [paint("bold", manifest) + (place ? paint("dim", ` (${place})`) : ""), ...lines].join("\n"),
  );
}

function renderChange(change: ChangeReport, action: Action): string[] {
  const [sign, colour] = looks[action];
  const verb = action === "none" ? "" : `${action} `;
  const details = [change.note, change.held && `not applied, as ${change.held}`, change.place]
    .filter(Boolean)
    .join("; ");
  const subject = change.because ? `${change.label}, because of ${change.because}` : change.label;
  const heading = `  ${paint(colour, `${sign} ${verb}`)}${subject}${details && paint("dim", ` (${details})`)}`;
  return [
    heading,
    ...change.fields.map(
      (field) =>
        `      ${renderField(field, action === "create")}${field.because ? `, because of ${field.because}` : ""}`,
    ),
  ];
}

function renderField({ field, from, to, unknown, immutable }: FieldReport, isNew: boolean): string {
  const after = unknown ? "(known after apply)" : show(to);
  return isNew
    ? `${field}: ${after}`
    : `${field}: ${show(from)} -> ${after}${immutable ? " (cannot change in place)" : ""}`;
}

function show(value: unknown): string {
  if (value === undefined) return "(not set)";
  return typeof value === "string" && /^\S+( \S+)*$/.test(value) ? value : JSON.stringify(value);
}

function renderChecks({ checks }: PlanReport): string[] {
  const counts = (["passed", "unknown", "failed"] as const).flatMap((status) => {
    const count = checks.filter((check) => check.status === status).length;
    return count > 0 ? [`${count} ${status}`] : [];
  });
  return counts.length > 0 ? [`Checks: ${counts.join(", ")}.`] : [];
}

export function renderSummary({ summary, problems }: PlanReport): string {
  if (problems.length > 0)
    return `Nothing is changed while there ${problems.length === 1 ? "is" : "are"} ${counted(problems.length, "problem")}.`;
  const work = Object.entries(summary)
    .filter(([action, count]) => action !== "none" && count > 0)
    .map(([action, count]) => `${count} to ${action === "wait" ? "wait for" : action}`);
  return work.length > 0 ? `Plan: ${work.join(", ")}.` : "No changes.";
}
