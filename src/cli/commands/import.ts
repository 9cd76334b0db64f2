import { Command } from "commander";
import type { ImportOptions } from "../actions/import.ts";
import { withRemoteOptions } from "../options.ts";

export function importCommand(): Command {
  const command = new Command("import")
    .description("print the manifest of an existing object; `apply --adopt` then takes it over")
    .argument("[kind]", "the kind, where the id fits more than one")
    .requiredOption("--id <id>", "the cloud's id of the object");
  return withRemoteOptions(command, "print the manifest as JSON", "20m").action(
    async (kind: string | undefined, options: ImportOptions) =>
      (await import("../actions/import.ts")).importObject(kind, options),
  );
}
