import type { Repository, UrlMistake } from "./repository.ts";

// Names of projects and repositories may hold spaces and other letters, which a URL escapes.
const segment = /^(?:[\w.~()-]|%(?:20|[89a-f][0-9a-f]))+$/i;

/** Reads the HTTPS and SSH forms of dev.azure.com, and the older ones of visualstudio.com. */
export function devOpsRepository(url: URL, segments: readonly string[]): Repository | UrlMistake {
  const parts = partsOf(url, segments);
  if (parts?.length !== 3 || !parts.every((part) => segment.test(part)) || url.protocol === "http:") {
    return {
      message: "This is not the URL of a repository in Azure DevOps Services.",
      fix: "Write it like https://dev.azure.com/ORGANISATION/PROJECT/_git/REPOSITORY. For Azure DevOps Server, set git.provider: Git.",
    };
  }
  const ssh = { user: "git", host: "ssh.dev.azure.com", port: 22 };
  return { provider: "AzureDevOps", scheme: "https", host: "dev.azure.com", path: parts.join("/"), ssh };
}

function partsOf(url: URL, segments: readonly string[]): readonly string[] | undefined {
  const host = url.hostname.toLowerCase();
  if (host === "ssh.dev.azure.com" || host === "vs-ssh.visualstudio.com") {
    return segments[0] === "v3" ? segments.slice(1) : undefined;
  }
  const legacy = /^([^.]+)\.visualstudio\.com$/.exec(host)?.[1];
  if (!legacy && host !== "dev.azure.com") return undefined;
  const all = legacy ? [legacy, ...segments.filter((part, at) => at > 0 || part !== "DefaultCollection")] : segments;
  const name = all.at(-1) ?? "";
  if (all.at(-2) !== "_git") return undefined;
  // A repository named as its project has a short form.
  return all.length === 3 ? [...all.slice(0, 1), name, name] : [...all.slice(0, -2), name];
}
