import { Command, Option } from "commander";
import { starters } from "../../kinds/starters.ts";

export function initCommand(): Command {
  const command = new Command("init")
    .description("write a first manifest file; asks for what the flags leave open")
    .addOption(new Option("--cloud <cloud>", "where the cluster is to run").choices(Object.keys(starters)))
    .option("-o, --out <path>", "the file to write, or - for standard output", "garboard.yaml");
  const clouds = Object.entries(starters);
  for (const flag of new Set(clouds.flatMap(([, { questions }]) => questions.map((question) => question.flag)))) {
    const asked = clouds.flatMap(([, { questions }]) => questions.filter((question) => question.flag === flag));
    const meanings = new Set(asked.map(({ prompt, fallback }) => `${prompt}${fallback ? ` [${fallback}]` : ""}`));
    command.option(`--${flag} <value>`, [...meanings].join(". "));
  }
  return command.action(async () => {
    const given = command.options.map((option) => [option.name(), command.getOptionValue(option.attributeName())]);
    await (await import("../actions/init.ts")).init(Object.fromEntries(given));
  });
}
