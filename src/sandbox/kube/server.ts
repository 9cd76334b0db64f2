import { randomBytes, X509Certificate } from "node:crypto";
import type { Authority, ClusterRequest, HostedCluster, SandboxRequest, SandboxResponse } from "../service.ts";
import type { Fields } from "./api.ts";
import { discover, versionInfo } from "./discovery.ts";
import { ApiError, notAllowed } from "./errors.ts";
import { Registry, type Target } from "./registry.ts";
import { targetOf } from "./requests.ts";
import { accessReviews, qualifiedName } from "./resources.ts";
import { objectBody, serveTarget } from "./verbs.ts";

interface Caller {
  readonly user: string;
  readonly admin: boolean;
}

const administrator = { user: "masterclient", admin: true };
const maximumBodyBytes = 3 * 1024 * 1024;

function denial({ user }: Caller, { resource, namespace, name }: Target, method: string): ApiError {
  const verb = { GET: name ? "get" : "list", POST: "create", PUT: "update" }[method] ?? method.toLowerCase();
  const subject = name ? `${qualifiedName(resource)} "${name}"` : qualifiedName(resource);
  const scope = namespace ? `in the namespace "${namespace}"` : "at the cluster scope";
  const why = `User "${user}" cannot ${verb} resource "${resource.plural}" in API group "${resource.group}" ${scope}`;
  return new ApiError(403, "Forbidden", `${subject} is forbidden: ${why}`, { name, kind: resource.plural });
}

function review(caller: Caller, request: SandboxRequest): SandboxResponse {
  if (request.method !== "POST") throw notAllowed();
  const { apiVersion, kind } = accessReviews;
  const json = {
    apiVersion,
    kind,
    metadata: {},
    ...(objectBody(request) as Fields),
    status: { allowed: caller.admin },
  };
  return { status: 201, json };
}

/** One cluster's embedded Kubernetes API. */
export class ApiServer {
  readonly registry = new Registry();
  readonly admin: HostedCluster["admin"];
  readonly #cluster: ClusterRequest;
  readonly #adminFingerprint: string;
  readonly #stopped = new AbortController();

  constructor(cluster: ClusterRequest, authority: Authority) {
    this.#cluster = cluster;
    this.admin = {
      ...authority.issueClient(administrator.user, "system:masters"),
      token: randomBytes(32).toString("hex"),
    };
    this.#adminFingerprint = new X509Certificate(this.admin.certificate).fingerprint256;
  }

  handle(request: SandboxRequest): SandboxResponse {
    try {
      return this.#route(request, this.#authenticate(request));
    } catch (error) {
      if (error instanceof ApiError) return { status: error.code, json: error.toStatus() };
      throw error;
    }
  }

  /** Ends the open watches. */
  stop(): void {
    this.#stopped.abort();
  }

  #authenticate({ clientCertificate, headers }: SandboxRequest): Caller {
    // One authority signs for every cluster, so only this cluster's own certificate counts.
    if (clientCertificate?.fingerprint256 === this.#adminFingerprint) return administrator;
    const token = /^bearer (\S+)$/i.exec(headers.authorization ?? "")?.[1];
    const caller = token && (token === this.admin.token ? administrator : this.#cluster.authenticate?.(token));
    if (!caller) throw new ApiError(401, "Unauthorized", "Unauthorized");
    return caller;
  }

  #route(request: SandboxRequest, caller: Caller): SandboxResponse {
    const path = request.url.pathname.replace(/\/$/, "");
    if (["/readyz", "/livez", "/healthz"].includes(path)) return { status: 200, body: "ok" };
    if (path === "/version") return { status: 200, json: versionInfo(this.#cluster.kubernetesVersion) };
    const resources = this.registry.resources();
    const document = discover(resources, path);
    if (document) return { status: 200, json: document };

    const target = targetOf(resources, path);
    if (target.resource === accessReviews) return review(caller, request);
    if (!caller.admin) throw denial(caller, target, request.method);
    if (request.body.length > maximumBodyBytes) {
      throw new ApiError(413, "RequestEntityTooLarge", `Request entity too large: limit is ${maximumBodyBytes}`);
    }
    const signal = AbortSignal.any([request.signal, this.#stopped.signal]);
    return serveTarget(this.registry, target, { ...request, signal });
  }
}
