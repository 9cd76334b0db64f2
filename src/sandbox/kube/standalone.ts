import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import type { SandboxResponse, Service, Surroundings } from "../service.ts";
import type { Cluster, Clusters } from "./clusters.ts";

const management = "management";
const base64 = (text: string) => Buffer.from(text).toString("base64");

const kubeconfig = (name: string, { url, ca }: { url: string; ca: string }, token: string) => ({
  apiVersion: "v1",
  kind: "Config",
  clusters: [{ name, cluster: { server: url, "certificate-authority-data": base64(ca) } }],
  users: [{ name, user: { token } }],
  contexts: [{ name, context: { cluster: name, user: name } }],
  "current-context": name,
});

/** Clusters that belong to no cloud: the one that KUBECONFIG names, and those that a test asks for. */
export async function standaloneClusters(clusters: Clusters, surroundings: Surroundings): Promise<Service> {
  const { authority, directory, kube = "embedded" } = surroundings;
  const byName = new Map<string, Cluster>();
  let count = 0;

  async function create(name: string, real?: boolean) {
    const host = `${name}.kube.example`;
    const issuer = `https://oidc.kube.example/${name}/`;
    const cluster = await clusters.start({ host, issuerUrl: issuer, kubernetesVersion: () => "1.35.1" }, real);
    byName.set(name, cluster);
    // An operator reaches its own cluster without a proxy, and its leases and watches would drown the log.
    const direct = name === management ? cluster.plane.loopback : undefined;
    const server = direct ?? { url: `https://${host}`, ca: authority.certificate };
    const file = join(directory, `${name}.kubeconfig`);
    await writeFile(file, stringify(kubeconfig(name, server, cluster.admin.token), { lineWidth: 0 }), { mode: 0o600 });
    return { name, kubeconfig: file, issuer };
  }

  async function restart(cluster: Cluster): Promise<SandboxResponse> {
    await cluster.plane.restart();
    return { status: 200, json: {} };
  }

  const first = await create(management, kube !== "embedded");
  return {
    answersFor: () => false,
    handle: () => ({ status: 404 }),
    environment: () => ({ KUBECONFIG: first.kubeconfig, GARBOARD_SANDBOX_KUBE_ISSUER: first.issuer }),
    control(path) {
      if (path === "/clusters") return create(`cluster-${++count}`).then((json) => ({ status: 201, json }));
      const cluster = byName.get(/^\/clusters\/([^/]+)\/restart$/.exec(path)?.[1] ?? "");
      return cluster && restart(cluster);
    },
  };
}
