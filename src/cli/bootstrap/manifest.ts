import { isRecord } from "../../common/records.ts";
import { apiVersion } from "../../engine/manifest.ts";
import type { BootstrapFlags, Subcommand } from "./flags.ts";
import type { Secrets } from "./secrets.ts";

export const forges = {
  github: { provider: "GitHub", home: "github.com", setting: "GITHUB_SERVER_URL" },
  gitlab: { provider: "GitLab", home: "gitlab.com", setting: "GITLAB_HOST" },
  gitea: { provider: "Gitea", home: "gitea.com", setting: "GITEA_HOST" },
} as const;

type Forge = keyof typeof forges;
type Ref = (secret: keyof Secrets) => { name: string } | undefined;

export function siteOf(forge: Forge, { hostname }: BootstrapFlags): string {
  const host = (hostname || forges[forge].home).replace(/\/+$/, "");
  return host.includes("://") ? host : `https://${host}`;
}

export function nameFor({ name, path, repository, url }: BootstrapFlags): string {
  const slug = (text = "") =>
    (
      text
        .replace(/(\.git)?\/*$/, "")
        .split("/")
        .at(-1) ?? ""
    )
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .slice(0, 50)
      .replace(/^-|-$/g, "");
  return name ?? (slug(path) || slug(repository ?? url) || "flux");
}

export function manifestFor(subcommand: Subcommand, flags: BootstrapFlags, secrets: Secrets) {
  const name = nameFor(flags);
  const ref: Ref = (secret) => secrets[secret] && { name: `${name}-${secret}` };
  const { branch, path, interval, recurseSubmodules, sparseCheckout, authorName, authorEmail } = flags;
  const { version, namespace, secretName, components, componentsExtra, registry, imagePullSecret } = flags;
  const { networkPolicy, watchAllNamespaces, logLevel, clusterDomain, tolerationKeys } = flags;
  const spec = {
    cluster: { kubeconfig: { path: flags.kubeconfig, context: flags.context } },
    mode: flags.mode,
    git: {
      ...(subcommand === "git" ? plainHost(flags, ref) : forgeHost(subcommand, flags)),
      ...{ branch, path: path || undefined, interval, recurseSubmodules, sparseCheckout },
      sshHost: flags.sshHostname,
      hostKeys: flags.sshHostKey,
      hostKeyAlgorithms: flags.sshHostkeyAlgos,
      caSecretRef: ref("ca"),
      commit: unlessEmpty({
        ...{ authorName, authorEmail: authorEmail || undefined, messageAppendix: flags.commitMessageAppendix },
        ...{ signingSecretRef: ref("signing"), signingKeyId: flags.gpgKeyId },
      }),
    },
    flux: unlessEmpty({
      ...{ version, namespace, secretName, components, componentsExtra, registry, imagePullSecret },
      ...{
        registrySecretRef: ref("registry"),
        networkPolicy,
        watchAllNamespaces,
        logLevel,
        clusterDomain,
        tolerationKeys,
      },
    }),
  };
  return withoutUndefined({ apiVersion, kind: "FluxBootstrap", metadata: { name }, spec });
}

function forgeHost(forge: Forge, flags: BootstrapFlags) {
  const site = siteOf(forge, flags);
  const visibility = flags.visibility ?? (flags.private === false ? "public" : undefined);
  const teams = flags.team?.map((team) => team.split(":")).map(([name, permission]) => ({ name, permission }));
  return {
    url: `${site}/${flags.owner}/${flags.repository}`,
    provider: forges[forge].provider,
    allowInsecureHttp: site.startsWith("http://") || undefined,
    create: (flags.mode ?? "Commit") === "Commit" ? { visibility } : undefined,
    teams: flags.personal ? undefined : teams,
    auth: flags.tokenAuth ? { method: "Token" } : deployKey(flags),
  };
}

function plainHost(flags: BootstrapFlags, ref: Ref) {
  const { url, allowInsecureHttp, privateKeyFile, tokenAuth, withBearerToken } = flags;
  // Azure DevOps spells its SSH URLs in its own way.
  const provider = /^([^/]*\/\/)?[^/]*(dev\.azure|visualstudio)\.com[/:]/.test(url ?? "") ? undefined : "Git";
  const method = privateKeyFile ? "SshKey" : tokenAuth || withBearerToken ? "Token" : undefined;
  const access = method
    ? { auth: { method, secretRef: ref("git") } }
    : { auth: deployKey(flags), secretRef: ref("git") };
  return { url, provider, allowInsecureHttp, ...access };
}

function deployKey({ sshKeyAlgorithm, sshEcdsaCurve, sshRsaBits, readWriteKey }: BootstrapFlags) {
  const keyAlgorithm = sshKeyAlgorithm ?? (sshEcdsaCurve && "ecdsa");
  const bits =
    keyAlgorithm === "rsa" ? sshRsaBits : keyAlgorithm === "ecdsa" ? sshEcdsaCurve?.replace(/^p/, "") : undefined;
  return { method: "DeployKey", keyAlgorithm, keyBits: bits && Number(bits), readWrite: readWriteKey };
}

const unlessEmpty = (settings: object) =>
  Object.values(settings).some((value) => value !== undefined) ? settings : undefined;

export function withoutUndefined(data: unknown): unknown {
  if (Array.isArray(data)) return data.map(withoutUndefined);
  if (!isRecord(data)) return data;
  return Object.fromEntries(
    Object.entries(data).flatMap(([key, value]) => (value === undefined ? [] : [[key, withoutUndefined(value)]])),
  );
}
