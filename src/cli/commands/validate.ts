import { Command } from "commander";
import { type CommonOptions, fileOption } from "../options.ts";

export function validateCommand(): Command {
  return new Command("validate")
    .description("check manifests offline")
    .addOption(fileOption().makeOptionMandatory())
    .option("--json", "print the findings as JSON")
    .action(async (options: CommonOptions) => (await import("../actions/validate.ts")).validate(options));
}
