import { randomBytes, X509Certificate } from "node:crypto";
import type { Authority, ClusterRequest, HostedCluster, SandboxRequest } from "../service.ts";

export interface Caller {
  readonly user: string;
  readonly admin: boolean;
}

const administrator = { user: "masterclient", admin: true };

/** The credentials that a cloud hands out for one cluster. */
export class Gate {
  readonly admin: HostedCluster["admin"];
  readonly #fingerprint: string;

  constructor(
    private readonly cluster: ClusterRequest,
    authority: Authority,
  ) {
    const token = randomBytes(32).toString("hex");
    this.admin = { ...authority.issueClient(administrator.user, "system:masters"), token };
    this.#fingerprint = new X509Certificate(this.admin.certificate).fingerprint256;
  }

  callerOf({ clientCertificate, headers }: SandboxRequest): Caller | undefined {
    // One authority signs for every cluster, so only this cluster's own certificate counts.
    if (clientCertificate?.fingerprint256 === this.#fingerprint) return administrator;
    const token = /^bearer (\S+)$/i.exec(headers.authorization ?? "")?.[1];
    if (!token) return undefined;
    return token === this.admin.token ? administrator : this.cluster.authenticate?.(token);
  }
}
