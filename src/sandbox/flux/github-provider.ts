import { createPrivateKey } from "node:crypto";
import { signJwt } from "../core/jwt.ts";
import { messageOf, misconfigured } from "./failure.ts";
import type { Network } from "./network.ts";
import type { Credentials } from "./remote.ts";

function appJwt(appId: string, privateKey: string): string {
  const iat = Math.floor(Date.now() / 1000) - 30;
  try {
    return signJwt({ iss: appId, iat }, 90, createPrivateKey(privateKey));
  } catch {
    throw new Error("could not parse private key: invalid key: Key must be a PEM encoded PKCS1 or PKCS8 key");
  }
}

async function installationToken(network: Network, secret: Credentials): Promise<string> {
  const { githubAppID = "", githubAppInstallationID: id, githubAppInstallationOwner: owner } = secret;
  const needed = (what: string) => new Error(`${what} must be provided to use github app authentication`);
  if (!id && !owner) throw needed("app installation owner or ID");
  if (id && owner) throw needed("only one of app installation owner or ID");
  if (!secret.githubAppPrivateKey) throw needed("private key");
  const authorization = `Bearer ${appJwt(githubAppID, secret.githubAppPrivateKey)}`;
  const base = (secret.githubAppBaseURL || "https://api.github.com").replace(/\/$/, "");

  async function call(method: string, path: string, context = "") {
    const url = new URL(base + path);
    const headers = { authorization, "user-agent": "go-github" };
    const { status, json = {} } = await network.call({ method, url, headers, body: Buffer.alloc(0) });
    const answer = json as { id: number; token: string; message?: string };
    if (status >= 300) throw new Error(`${context}${method} ${url}: ${status} ${answer.message ?? ""} []`);
    return answer;
  }

  const lookUp = () => call("GET", `/orgs/${owner}/installation`, "failed to find organization installation: ");
  return (await call("POST", `/app/installations/${id || (await lookUp()).id}/access_tokens`)).token;
}

export async function githubAppLogin(network: Network, secret: Credentials): Promise<Credentials> {
  try {
    return { username: "x-access-token", password: await installationToken(network, secret) };
  } catch (error) {
    throw misconfigured(messageOf(error));
  }
}
