import { Command } from "commander";

export function sandboxCommand(): Command {
  return new Command("sandbox").description("run commands against a simulated cloud on this machine");
}
