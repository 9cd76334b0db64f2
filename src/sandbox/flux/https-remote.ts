import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { readSection } from "../git/packets.ts";
import type { Network } from "./network.ts";
import { type Credentials, Missing, misconfigured, type Remote } from "./remote.ts";

function authorization({ bearerToken, username, password }: Credentials): string | undefined {
  if (bearerToken) return `Bearer ${bearerToken}`;
  if (password && !username)
    throw misconfigured("invalid 'https' auth option: 'password' requires 'username' to be set");
  return username && `Basic ${Buffer.from(`${username}:${password ?? ""}`).toString("base64")}`;
}

export async function httpsRemote(network: Network, url: URL, credentials: Credentials): Promise<Remote> {
  const headers = { "user-agent": "go-git/5.x", authorization: authorization(credentials) };

  async function send(method: string, endpoint: string, content = ""): Promise<Buffer> {
    const target = new URL(`${url.pathname.replace(/\/$/, "")}/${endpoint}`, url.origin);
    const sent = content ? { ...headers, "content-type": "application/x-git-upload-pack-request" } : headers;
    const { status, body = "" } = await network.call({
      method,
      url: target,
      headers: sent,
      body: Buffer.from(content),
    });
    if (status === 401) throw new Error("authentication required");
    if (status === 403) throw new Error("authorization failed");
    if (status === 404) throw new Missing("repository not found");
    if (status !== 200) throw new Error(`unexpected requesting "${target}" status code: ${status}`);
    return body instanceof Readable ? buffer(body) : Buffer.from(body);
  }

  const banner = readSection(await send("GET", "info/refs?service=git-upload-pack"));
  return {
    references: (banner && readSection(banner.rest)?.lines) ?? [],
    upload: (request) => send("POST", "git-upload-pack", request),
    close() {},
  };
}
