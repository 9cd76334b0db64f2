import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { readSection } from "../git/packets.ts";
import { misconfigured } from "./failure.ts";
import type { Network } from "./network.ts";
import type { Credentials, Remote } from "./remote.ts";

const refusals: Record<number, string> = {
  401: "authentication required",
  403: "authorization failed",
  404: "repository not found",
};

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
    const answer = body instanceof Readable ? await buffer(body) : Buffer.from(body);
    if (status === 200) return answer;
    // The real client follows a redirect to a sign-in page, and fails to read the page as Git.
    if (status === 302) throw new Error("invalid pkt-len found");
    const unexpected = `unexpected client error: unexpected requesting "${target}" status code: ${status}`;
    throw new Error(status in refusals ? `${refusals[status]}: ${answer}` : unexpected);
  }

  const banner = readSection(await send("GET", "info/refs?service=git-upload-pack"));
  return {
    references: (banner && readSection(banner.rest)?.lines) ?? [],
    upload: (request) => send("POST", "git-upload-pack", request),
    close() {},
  };
}
