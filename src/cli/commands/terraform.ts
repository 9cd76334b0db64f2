import { Command } from "commander";
import { messageOf } from "../../common/problem.ts";

export function terraformCommand(): Command {
  const serve = new Command("serve").action(async () => {
    await import("../../terraform/main.ts");
  });
  return new Command("terraform")
    .description("the provider for Terraform and OpenTofu")
    .addCommand(installCommand())
    .addCommand(serve, { hidden: true });
}

function installCommand(): Command {
  const command = new Command("install");
  return command
    .description("put the provider in a filesystem mirror")
    .option("--dir <path>", "the mirror; by default ~/.terraform.d/plugins, which both tools search")
    .action(async ({ dir }: { dir?: string }) => {
      if (process.platform === "win32") {
        command.error("error: The provider starts through a POSIX shell. On Windows, build the single executable.");
      }
      const { defaultMirror, install, providerSource } = await import("../../terraform/mirror.ts");
      const mirror = dir ?? defaultMirror();
      const folder = await install(import.meta.dirname, mirror).catch((error: unknown) =>
        command.error(
          `error: Cannot install in ${mirror}: ${messageOf(error)}\nName a folder that you can write to with --dir.`,
        ),
      );
      const next = dir === undefined ? "init" : `init -plugin-dir=${dir}`;
      process.stdout.write(`Installed ${providerSource} in ${folder}\nNext: tofu ${next}, or terraform ${next}\n`);
    });
}
