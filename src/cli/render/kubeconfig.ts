import type { ClusterConnection } from "../../kube/cluster.ts";

const execVersion = "client.authentication.k8s.io/v1";
// Shorter than any cloud's tokens live. kubectl then calls again.
const tokenLifeMs = 2 * 60_000;

const base64 = (pem: string | undefined) => pem && Buffer.from(pem).toString("base64");

/** A token is never written down: the user entry calls `garboard` with `args` for a fresh one. */
export function kubeconfigOf(name: string, { server, tls, credential }: ClusterConnection, args: readonly string[]) {
  const installHint = "Put garboard on PATH.";
  const exec = { apiVersion: execVersion, command: "garboard", args, interactiveMode: "Never", installHint };
  const user = credential
    ? { exec }
    : { "client-certificate-data": base64(tls.cert), "client-key-data": base64(tls.key) };
  return {
    apiVersion: "v1",
    kind: "Config",
    clusters: [
      { name, cluster: { server, "certificate-authority-data": base64(tls.ca), "tls-server-name": tls.servername } },
    ],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  };
}

export async function execCredentialOf({ server, tls, credential }: ClusterConnection) {
  const headers = await credential?.headers({ method: "GET", url: server });
  const proof = headers
    ? { token: headers.authorization?.replace(/^Bearer /, "") }
    : { clientCertificateData: tls.cert, clientKeyData: tls.key };
  const expirationTimestamp = new Date(Date.now() + tokenLifeMs).toISOString();
  return { apiVersion: execVersion, kind: "ExecCredential", status: { ...proof, expirationTimestamp } };
}
