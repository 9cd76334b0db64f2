#!/usr/bin/env node
// A GIT_SSH program that reaches the sandbox through its proxy, with the private key in SSH_KEY.
import { once } from "node:events";
import http from "node:http";
import ssh2 from "ssh2";

const [destination, command] = process.argv.slice(2);
const [username, host] = destination.split("@");
const tunnel = http.request(process.env.HTTPS_PROXY, { method: "CONNECT", path: `${host}:22` }).end();
const [, sock, head] = await once(tunnel, "connect");
sock.unshift(head);
const client = new ssh2.Client().connect({ sock, username, privateKey: process.env.SSH_KEY });
await once(client, "ready");
client.exec(command, (error, channel) => {
  if (error) throw error;
  process.stdin.pipe(channel).pipe(process.stdout);
  channel.stderr.pipe(process.stderr);
  channel.on("close", (code) => {
    process.exitCode = code;
    process.stdin.destroy();
    client.end();
  });
});
