import { parse } from "yaml";
import { z } from "zod";
import { Expiring } from "../../common/expiring.ts";
import { ProblemError } from "../../common/problem.ts";
import type { Context } from "../../engine/session.ts";
import type { ClusterConnection } from "../../kube/cluster.ts";
import { type Arm, armFor } from "../arm/client.ts";
import { aksApi } from "./model.ts";

// Short enough for an operator to notice rotated certificates.
const keepForMs = 5 * 60_000;

const pem = z.string().transform((base64) => Buffer.from(base64, "base64").toString());
const first = <Item extends z.ZodType>(item: Item) => z.tuple([item], z.unknown());
const adminKubeconfig = z.object({
  clusters: first(
    z.object({ cluster: z.object({ server: z.url({ protocol: /^https$/ }), "certificate-authority-data": pem }) }),
  ),
  users: first(z.object({ user: z.object({ "client-certificate-data": pem, "client-key-data": pem }) })),
});

/** The cluster's admin credential, held in memory only. `fqdn` tells a cluster from an earlier one of its name. */
export async function connectToCluster(id: string, fqdn: string, context: Context): Promise<ClusterConnection> {
  const arm = await armFor(context);
  const cache = context.session.shared(
    `aks connection ${arm.account.key} ${id} ${fqdn}`,
    () => new Expiring<ClusterConnection>(),
  );
  return cache.get(async () => ({ value: await fetchConnection(arm, id, context), renewAt: Date.now() + keepForMs }));
}

async function fetchConnection(arm: Arm, id: string, { session }: Context): Promise<ClusterConnection> {
  const target = { path: `${id}/listClusterAdminCredential`, apiVersion: aksApi };
  const { body } = await arm.send<{ kubeconfigs?: { value?: string }[] }>("POST", target, { onlyReads: true });
  const text = Buffer.from(body.kubeconfigs?.[0]?.value ?? "", "base64").toString();
  const { data } = adminKubeconfig.safeParse(parse(text, { logLevel: "silent" }));
  if (!data) {
    const message = `The admin kubeconfig of ${id} lacks a server, an authority or a client certificate.`;
    throw new ProblemError({ code: "azure-error", message, fix: "Check it with `az aks get-credentials --admin`." });
  }
  const [{ cluster }] = data.clusters;
  const [{ user }] = data.users;
  const key = session.redactor.hide(user["client-key-data"]);
  return {
    server: cluster.server,
    tls: { ca: cluster["certificate-authority-data"], cert: user["client-certificate-data"], key },
  };
}
