import { Organization, organizationName, project } from "../devops/organization.ts";
import type { Forge } from "../git/forge.ts";
import type { Repository } from "../git/repository.ts";
import { type Fields, fieldsAt, textAt } from "./documents.ts";
import { type GitAddress, servedAddress } from "./git-address.ts";
import { gitHostsOf } from "./git-hosts.ts";
import { replaceGitSecrets } from "./git-secrets.ts";
import type { Seeding } from "./seeding.ts";

const hostSettings: Record<string, string | undefined> = {
  GitLab: "GITLAB_HOST",
  Gitea: "GITEA_HOST",
  Git: "GIT_HOST",
};

export async function seedGit(seeding: Seeding): Promise<void> {
  const { environment } = seeding.sandbox;
  const token = environment.GITHUB_TOKEN ?? "";
  const hostOf = gitHostsOf(seeding, token);
  for (const manifest of seeding.ofKind(/^FluxBootstrap$/)) {
    const git = fieldsAt(manifest, "spec.git") ?? {};
    const address = servedAddress(seeding, git);
    if (address.provider === "AzureDevOps") {
      await addBranch(await devOpsRepository(seeding, git, address), git);
      const login = {
        token: environment.AZURE_DEVOPS_EXT_PAT ?? "",
        keyFile: environment.GARBOARD_SANDBOX_DEVOPS_SSH_KEY,
      };
      replaceGitSecrets(seeding, manifest, { ...login, app: {} });
      continue;
    }
    const { forge, app } = await hostOf(address);
    await addBranch(await forgeRepository(seeding, forge, address), git);
    replaceGitSecrets(seeding, manifest, { token, keyFile: environment.GARBOARD_SANDBOX_SSH_KEY_FILE, app });
    const setting = hostSettings[address.provider];
    if (setting && !textAt(git, "secretRef.name")) environment[setting] = address.site;
  }
}

async function forgeRepository(seeding: Seeding, forge: Forge, { host, segments }: GitAddress) {
  const path = segments.join("/");
  const known = forge.repository(path);
  if (known) return known.storage;
  const owner = segments.slice(0, -1).join("/");
  forge.organizations.add(owner).add(owner.toLowerCase());
  const created = await forge.create(owner, segments.at(-1) ?? "", { isPrivate: true, withReadme: true });
  // On a plain Git server a repository may have no owner.
  if (created) forge.repositories.set(path.toLowerCase(), created);
  seeding.seeded.add(`Git repository ${host}/${path}, with only a README`);
  return created?.storage;
}

/** The sandbox has one organization with one project, so the repository moves there. */
async function devOpsRepository(seeding: Seeding, git: Fields, { segments }: GitAddress) {
  const name = segments.at(-1) ?? "";
  const [place, written] = [`${organizationName}/${project.name}`, String(git.url)];
  git.url = written.startsWith("https:")
    ? `https://dev.azure.com/${place}/_git/${encodeURIComponent(name)}`
    : `git@ssh.dev.azure.com:v3/${place}/${encodeURIComponent(name)}`;
  if (git.url !== written) seeding.replaced.add(`${written}, by ${git.url}`);
  const [organization] = seeding.states(Organization);
  return (await organization?.addRepository(name, `# ${name}\n`))?.storage;
}

async function addBranch(storage: Repository | undefined, git: Fields): Promise<void> {
  const branch = textAt(git, "branch") ?? "main";
  await storage?.git(["update-ref", `refs/heads/${branch}`, "refs/heads/main"]);
}
