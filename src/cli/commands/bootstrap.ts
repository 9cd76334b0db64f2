import { Command, InvalidArgumentError, Option } from "commander";
import { isOn, isSwitchValue } from "../bootstrap/arguments.ts";
import type { BootstrapFlags, Subcommand } from "../bootstrap/flags.ts";
import { cluster, common, subcommands } from "../bootstrap/help.ts";
import { repeated, withRemoteOptions } from "../options.ts";

export function bootstrapCommand(): Command {
  const bootstrap = new Command("bootstrap").description(
    "install Flux in a kubeconfig's cluster, with the flags of `flux bootstrap`",
  );
  for (const [name, [description, own]] of Object.entries(subcommands)) {
    const command = new Command(name).description(`sync ${description}`);
    for (const [flags, text] of Object.entries({ ...own, ...common, ...cluster }))
      command.addOption(toOption(flags, text));
    command.addOption(new Option("-n, --namespace <name>", "where Flux runs").env("FLUX_SYSTEM_NAMESPACE"));
    withRemoteOptions(command, "print events as JSON lines", "5m").action(async (flags: BootstrapFlags) => {
      const follows = flags.nsFollowsKubeContext || Boolean(process.env.FLUX_NS_FOLLOWS_KUBE_CONTEXT);
      const source = command.getOptionValueSource("namespace");
      const nsFollowsKubeContext = follows && source !== "cli";
      const namespace = source === "cli" ? flags.namespace : flags.namespace || undefined;
      await (await import("../actions/bootstrap.ts")).bootstrap(name as Subcommand, {
        ...flags,
        namespace,
        nsFollowsKubeContext,
      });
    });
    bootstrap.addCommand(command);
  }
  return bootstrap;
}

function toOption(flags: string, text: string): Option {
  const option = new Option(flags, text).makeOptionMandatory(/^--(owner|repository|url) /.test(flags));
  if (flags.endsWith("[bool]")) return option.argParser(boolean);
  if (!flags.endsWith("<list>")) return option;
  return option.argParser((value, earlier: readonly string[] = []) =>
    value
      .split(",")
      .filter(Boolean)
      .reduce((all, item) => repeated(item.trim(), all), [...earlier]),
  );
}

function boolean(text: string): boolean {
  if (isSwitchValue(text)) return isOn(text);
  throw new InvalidArgumentError("Give true or false.");
}
