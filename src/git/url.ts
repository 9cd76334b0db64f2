/** A repository, however its URL was spelled. */
export interface Repository {
  /** The host of the web site, the API and Git over HTTPS, with its port if it has one. */
  readonly host: string;
  /** `owner/name`, without `.git`. */
  readonly path: string;
  readonly ssh: { readonly user: string; readonly host: string; readonly port: number };
}

/** What is wrong with a URL. It never repeats the URL, which may hold a secret. */
export interface UrlMistake {
  readonly message: string;
  readonly fix: string;
}

const example = "Write it like ssh://git@github.com/OWNER/REPOSITORY.git.";
const hostName = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/;
const segment = /^(?!\.{1,2}$)[\w.-]+$/;
const otherHosts = /(^|\.)(gitlab\.com|dev\.azure\.com|visualstudio\.com|bitbucket\.org|codeberg\.org|gitea\.com)$/;
const githubAliases = new Set(["www.github.com", "ssh.github.com"]);

export function sshUrl({ ssh, path }: Repository): string {
  return `ssh://${ssh.user}@${ssh.host}${ssh.port === 22 ? "" : `:${ssh.port}`}/${path}.git`;
}

export function httpsUrl({ host, path }: Repository): string {
  return `https://${host}/${path}.git`;
}

export function repositoryTitle({ host, path }: Repository): string {
  return `${host}/${path}`;
}

/** Equal for every URL of one repository. */
export function repositoryId({ host, path }: Repository): string {
  return `${host.replace(/:\d+$/, "")}/${path}`.toLowerCase();
}

/** Reads `ssh://`, `https://` and `user@host:path`, with or without `.git`. */
export function parseRepository(text: string): Repository | UrlMistake {
  const url = toUrl(text.trim());
  if (!url) return { message: "This is not an SSH or HTTPS URL of a Git repository.", fix: example };
  const secure = url.protocol === "https:";
  if (url.password || (secure && url.username)) {
    return {
      message: "The URL holds a credential, or a user name that could be one.",
      fix: "Remove everything before the host name. The token comes from the environment.",
    };
  }
  const name = url.hostname.toLowerCase();
  if (otherHosts.test(name)) {
    return { message: `${name} is not a supported Git host.`, fix: "Use a repository on GitHub or GitHub Enterprise." };
  }
  const segments = url.pathname
    .replace(/(\.git)?\/*$/, "")
    .split("/")
    .filter(Boolean);
  const repository = locate(url, name, segments.slice(0, 2).join("/"));
  return mistakeInPath(repository, segments) ?? mistakeInUser(repository, url.username) ?? repository;
}

function toUrl(text: string): URL | undefined {
  const spelled = text.includes("://") ? text : text.replace(/^([^/:]+):\/?/, "ssh://$1/");
  // The URL parser would drop or resolve these, and so read another address than the one written.
  if (/[\s\\?#]|\/(\.|%2e){1,2}(\/|$)/i.test(spelled) || !URL.canParse(spelled)) return undefined;
  const url = new URL(spelled);
  return ["ssh:", "https:"].includes(url.protocol) && hostName.test(url.hostname.toLowerCase()) ? url : undefined;
}

function locate(url: URL, name: string, path: string): Repository {
  const site = githubAliases.has(name) ? "github.com" : name;
  // With data residency, the SSH user is the subdomain.
  const user = /^([^.]+)\.ghe\.com$/.exec(site)?.[1] ?? "git";
  if (url.protocol === "https:") {
    return { host: url.port ? `${site}:${url.port}` : site, path, ssh: { user, host: site, port: 22 } };
  }
  return {
    host: site,
    path,
    ssh: { user, host: name === "ssh.github.com" ? name : site, port: Number(url.port || 22) },
  };
}

function mistakeInPath(repository: Repository, segments: string[]): UrlMistake | undefined {
  const [owner = "", ...rest] = segments;
  if (rest.length === 0 || !segments.every((part) => segment.test(part))) {
    return { message: "The URL must name an owner and a repository, in letters, digits, -, _ and dots.", fix: example };
  }
  if (owner.includes(".")) {
    const path = rest.length > 1 ? rest.join("/") : `OWNER/${rest[0]}`;
    return {
      message: `The owner "${owner}" is a host name, so the token would go to ${repository.host} instead.`,
      fix: `Put the host first, then the user or organisation: ssh://git@${owner}/${path}.git`,
    };
  }
  if (rest.length === 1) return undefined;
  return {
    message: "The URL goes on past the repository's name.",
    fix: `Use ${sshUrl(repository)} and put the rest in git.branch and git.path.`,
  };
}

function mistakeInUser(repository: Repository, user: string): UrlMistake | undefined {
  if (!user || user === repository.ssh.user) return undefined;
  return {
    message: `On ${repository.host} the SSH user is always "${repository.ssh.user}"; the key says who is calling.`,
    fix: `Use ${sshUrl(repository)}`,
  };
}
