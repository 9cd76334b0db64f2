import { once } from "node:events";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import type { Client, ClientChannel, ServerHostKeyAlgorithm } from "ssh2";
import { readSection } from "../git/packets.ts";
import { knownHosts } from "./known-hosts.ts";
import type { Network } from "./network.ts";
import { type Credentials, Missing, misconfigured, type Remote } from "./remote.ts";

/** ssh2 cannot read PKCS#8, which is what Flux itself writes. */
async function asOpenSsh(identity: string, passphrase?: string): Promise<string> {
  const { default: sshpk } = await import("sshpk");
  try {
    return sshpk.parsePrivateKey(identity, "pem", { passphrase }).toString("openssh");
  } catch {
    throw new Error("ssh: no key found");
  }
}

async function connect(network: Network, url: URL, credentials: Credentials): Promise<Client> {
  const { identity, known_hosts: known, password } = credentials;
  if (!identity) throw misconfigured("invalid 'ssh' auth option: 'identity' is required");
  if (!known) throw misconfigured("invalid 'ssh' auth option: 'known_hosts' is required");
  const [{ default: ssh2 }, privateKey] = await Promise.all([import("ssh2"), asOpenSsh(identity, password)]);
  const port = Number(url.port || 22);
  const hosts = knownHosts(known, url.hostname, port);
  const client = new ssh2.Client().on("error", () => {});
  let objection: string | undefined;
  client.connect({
    sock: network.dial(url.hostname, port),
    username: url.username || "git",
    privateKey,
    algorithms: { serverHostKey: hosts.algorithms as ServerHostKeyAlgorithm[] },
    hostVerifier(key: Buffer) {
      objection = hosts.objection(key);
      return !objection;
    },
  });
  await once(client, "ready").catch((error: Error & { level?: string }) => {
    client.destroy();
    const refused = "ssh: unable to authenticate, attempted methods [none publickey], no supported methods remain";
    const cause = objection ?? (error.level === "client-authentication" ? refused : error.message);
    throw new Error(`ssh: handshake failed: ${cause}`);
  });
  return client;
}

async function converse(client: Client, channel: ClientChannel): Promise<Remote> {
  const complaint = text(channel.stderr).catch(() => "");
  const chunks: AsyncIterableIterator<Buffer> = channel[Symbol.asyncIterator]();
  let received = Buffer.alloc(0);
  let section = readSection(received);
  while (!section) {
    const { done, value } = await chunks.next();
    if (done)
      throw /not found/i.test(await complaint) ? new Missing("repository not found") : new Error(await complaint);
    received = Buffer.concat([received, value]);
    section = readSection(received);
  }
  return {
    references: section.lines,
    async upload(request) {
      channel.write(request);
      const answer: Buffer[] = [];
      for await (const chunk of chunks) answer.push(chunk);
      return Buffer.concat(answer);
    },
    close: () => client.end(),
  };
}

export async function sshRemote(network: Network, url: URL, credentials: Credentials): Promise<Remote> {
  const client = await connect(network, url, credentials);
  try {
    const execute = promisify<string, ClientChannel>(client.exec.bind(client));
    return await converse(client, await execute(`git-upload-pack '${url.pathname}'`));
  } catch (error) {
    client.end();
    throw error;
  }
}
