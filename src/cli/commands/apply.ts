import { Command } from "commander";
import type { Goal } from "../../engine/authority.ts";
import type { ApplyOptions } from "../actions/apply.ts";
import { withConsentOptions, withPlanningOptions } from "../options.ts";

export const applyCommand = () => withConsentOptions(convergeCommand("apply", "plan, confirm, and make the changes"));
export const destroyCommand = () => convergeCommand("destroy", "remove what the manifests created, in reverse order");

function convergeCommand(goal: Goal, description: string): Command {
  return withPlanningOptions(new Command(goal).description(description), "print events as JSON lines", "90m")
    .option("-y, --yes", "do not ask for confirmation")
    .action(async (options: ApplyOptions) => (await import("../actions/apply.ts")).apply(goal, options));
}
