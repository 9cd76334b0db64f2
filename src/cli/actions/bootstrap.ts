import { stringify } from "yaml";
import { catalog } from "../../kinds/catalog.ts";
import { loadDocuments } from "../../manifest/load.ts";
import type { BootstrapFlags, Subcommand } from "../bootstrap/flags.ts";
import { forges, manifestFor, nameFor, siteOf, withoutUndefined } from "../bootstrap/manifest.ts";
import { secretsFor } from "../bootstrap/secrets.ts";
import { invoke } from "../invocation.ts";
import { apply } from "./apply.ts";

export async function bootstrap(subcommand: Subcommand, flags: BootstrapFlags): Promise<void> {
  const binding = bindingFor(subcommand, flags);
  let documents: { value: unknown }[] | undefined;
  await invoke(flags, async (invocation) => {
    const given = await secretsFor(subcommand, flags);
    const secrets = Object.entries(given).flatMap(([end, keys]) =>
      keys ? [{ name: `${nameFor(flags)}-${end}`, keys }] : [],
    );
    const manifest = manifestFor(subcommand, flags, given);
    if (flags.privateKeyFile && subcommand !== "git")
      invocation.tell(`bootstrap ${subcommand} ignores --private-key-file, as flux does.`);
    if (!flags.export) {
      const asSecrets = secrets.map(({ name, keys }) => ({
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name },
        stringData: keys,
      }));
      documents = [manifest, ...asSecrets].map((document) => ({ value: withoutUndefined(document) }));
      return 0;
    }
    loadDocuments([{ value: manifest }], catalog);
    const notes = [
      ...Object.entries(binding).map(
        ([name, site]) => `Apply it with ${name}=${site}, which binds the token to that host.`,
      ),
      ...secrets.map(
        ({ name, keys }) =>
          `It needs a Secret ${name} with: ${Object.keys(withoutUndefined(keys) as object).join(", ")}.`,
      ),
    ];
    invocation.print(notes.map((note) => `# ${note}\n`).join("") + stringify(manifest, { lineWidth: 0 }).trimEnd());
    return 0;
  });
  if (!documents) return;
  // --hostname is the user's word for where the token belongs. GH_TOKEN is another tool's, and stays with github.com.
  if (binding.GITHUB_SERVER_URL) delete process.env.GH_TOKEN;
  Object.assign(process.env, binding);
  const { json, verbose, timeout, adopt, force, waive = [] } = flags;
  const consent = { adopt: adopt || force || undefined, waive: force ? [...waive, "flux-other-installer"] : waive };
  await apply("apply", { json, verbose, timeout, documents, yes: true, ...consent });
}

function bindingFor(subcommand: Subcommand, flags: BootstrapFlags): Record<string, string> {
  if (subcommand === "git") return {};
  const { setting, home } = forges[subcommand];
  const site = siteOf(subcommand, flags);
  return site === `https://${home}` ? {} : { [setting]: site };
}
