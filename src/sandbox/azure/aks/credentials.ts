import { stringify } from "yaml";
import { type Handler, ok } from "../arm/call.ts";
import { existingCluster } from "./clusters.ts";
import { aksError } from "./errors.ts";
import { apiServers } from "./model.ts";

const base64 = (text: string) => Buffer.from(text).toString("base64");

/** Without Entra sign-in, both calls give a cluster administrator's certificate and token. */
function credential(kind: "clusterAdmin" | "clusterUser"): Handler {
  return {
    async post(call) {
      const cluster = existingCluster(call);
      const { name, properties } = cluster;
      const ready = properties.provisioningState !== "Creating";
      const apiServer = ready ? await apiServers.get(cluster)?.catch(() => undefined) : undefined;
      if (!apiServer) throw aksError(409, "OperationNotAllowed", `The control plane of '${name}' is not ready.`);
      const { certificate, privateKey, token } = apiServer.admin;
      const user = `${kind}_${call.target.group}_${name}`;
      const server = `https://${properties.fqdn}:443`;
      const authority = base64(call.cloud.surroundings.authority.certificate);
      const proof = { "client-certificate-data": base64(certificate), "client-key-data": base64(privateKey), token };
      const kubeconfig = {
        apiVersion: "v1",
        clusters: [{ cluster: { "certificate-authority-data": authority, server }, name }],
        contexts: [{ context: { cluster: name, user }, name }],
        "current-context": name,
        kind: "Config",
        preferences: {},
        users: [{ name: user, user: proof }],
      };
      return ok({
        kubeconfigs: [{ name: kind, value: base64(stringify(kubeconfig, { version: "1.1", lineWidth: 0 })) }],
      });
    },
  };
}

export const adminCredential = credential("clusterAdmin");
export const userCredential = credential("clusterUser");
