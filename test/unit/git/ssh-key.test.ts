import { createHash, createPublicKey } from "node:crypto";
import ssh2 from "ssh2";
import { expect, test } from "vitest";
import { knownHostsFor } from "../../../src/git/known-hosts.ts";
import { fingerprintOf, generatePrivateKey, keyAlgorithms, publicKeyOf } from "../../../src/git/ssh-key.ts";

test.each(keyAlgorithms)(
  "another SSH library reads the %s public key as that of the private key",
  async (algorithm) => {
    const privateKey = await generatePrivateKey({ algorithm });
    const publicKey = publicKeyOf(privateKey);
    const parsed = ssh2.utils.parseKey(publicKey.line);
    const jwk = (pem) => createPublicKey(pem).export({ format: "jwk" });
    expect(privateKey).toMatch(/^-----BEGIN PRIVATE KEY-----\n/);
    expect(publicKey.algorithm).toBe(algorithm);
    expect(jwk(parsed.getPublicPEM())).toEqual(jwk(privateKey));
    const digest = createHash("sha256").update(parsed.getPublicSSH()).digest("base64");
    expect(`${fingerprintOf(`${publicKey.line} a comment\n`)}=`).toBe(`SHA256:${digest}`);
  },
);

test("a damaged private key has no public key", () => {
  expect([publicKeyOf(""), publicKeyOf("-----BEGIN PRIVATE KEY-----\nAAAA\n")]).toEqual([undefined, undefined]);
});

test("known_hosts names any port but 22", () => {
  expect(knownHostsFor({ host: "github.com", port: 22 }, ["a 1", "b 2"])).toBe("github.com a 1\ngithub.com b 2\n");
  expect(knownHostsFor({ host: "ssh.github.com", port: 443 }, ["a 1"])).toBe("[ssh.github.com]:443 a 1\n");
});
