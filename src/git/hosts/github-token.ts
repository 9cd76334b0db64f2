import type { Environment } from "../../common/environment.ts";
import { ProblemError } from "../../common/problem.ts";

export interface GitHubToken {
  readonly variable: string;
  readonly value: string;
}

const homeVariables = ["GH_TOKEN", "GITHUB_TOKEN"];
const enterpriseVariables = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/**
 * GITHUB_TOKEN belongs to the host in GITHUB_SERVER_URL, as in GitHub Actions, and else to github.com.
 * So only the environment, never a manifest, can send it somewhere else.
 */
export function githubToken(host: string, env: Environment): GitHubToken {
  const server = env.GITHUB_SERVER_URL?.trim() || "github.com";
  const home = server.replace(/^https?:\/\/|\/+$/g, "").toLowerCase();
  const variables = [...(host === "github.com" ? [] : enterpriseVariables), ...(host === home ? homeVariables : [])];
  const variable = variables.find((name) => env[name]?.trim());
  const value = variable && env[variable]?.trim();
  if (!variable || !value) {
    throw new ProblemError({
      code: "git-token-missing",
      message: `There is no token for ${host}.`,
      ...advice(host, home),
    });
  }
  if (/^[!-~]+$/.test(value)) return { variable, value };
  throw new ProblemError({
    code: "git-token-rejected",
    message: `${variable} holds a space or a character that no token has.`,
    fix: `Set ${variable} to the token alone.`,
  });
}

function advice(host: string, home: string): { cause?: string; fix: string } {
  if (host === home) return { fix: "Set GITHUB_TOKEN to a token that may push to the repository and administer it." };
  const cause = `GITHUB_TOKEN and GH_TOKEN are sent only to ${home}.`;
  const rebind = `If GITHUB_TOKEN is a token of ${host}, set GITHUB_SERVER_URL=https://${host}.`;
  return { cause, fix: host === "github.com" ? rebind : `Set GH_ENTERPRISE_TOKEN. ${rebind}` };
}
