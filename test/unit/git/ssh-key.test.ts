import { createHash, createHmac, createPrivateKey, createPublicKey } from "node:crypto";
import ssh2 from "ssh2";
import { expect, test } from "vitest";
import { keysIn, knownHostsFor } from "../../../src/git/known-hosts.ts";
import { readPrivateKey } from "../../../src/git/ssh/private-key.ts";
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

test("ed25519 keys whose halves begin with a zero byte reach the SSH client intact", () => {
  const fromSeed = (seed) =>
    createPrivateKey({
      key: Buffer.concat([Buffer.from("302e020100300506032b657004220420", "hex"), seed]),
      format: "der",
      type: "pkcs8",
    });
  const seeds = Array.from({ length: 1000 }, (_, at) => createHash("sha256").update(String(at)).digest());
  const awkward = seeds.filter(
    (seed) => seed[0] === 0 || Buffer.from(fromSeed(seed).export({ format: "jwk" }).x, "base64url")[0] === 0,
  );
  expect(awkward.length).toBeGreaterThan(3);
  for (const key of awkward.map(fromSeed)) {
    const pem = key.export({ type: "pkcs8", format: "pem" });
    const { publicKey, openssh } = readPrivateKey(pem);
    const signer = ssh2.utils.parseKey(openssh);
    expect([publicKey.line, ssh2.utils.parseKey(publicKeyOf(pem).line).verify("a", signer.sign("a"))]).toEqual([
      publicKeyOf(pem).line,
      true,
    ]);
  }
});

test("known_hosts is read by name, list and hash", () => {
  const hashed = `|1|AAAA|${createHmac("sha1", Buffer.from("AAAA", "base64")).update("a.example").digest("base64")}`;
  const text = `# a.example x y\r\nb.example,A.example t 1 comment\r\n${hashed} t 2\n[a.example]:2222 t 3\n@revoked a.example t 4`;
  expect(keysIn(text, { host: "a.example", port: 22 })).toEqual(["t 1", "t 2"]);
});
