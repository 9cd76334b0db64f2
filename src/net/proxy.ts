import type { Environment } from "../common/environment.ts";

/** The proxy that HTTPS_PROXY and NO_PROXY choose for a host. It looks the name up itself. */
export function proxyFor(hostname: string, env: Environment): string | undefined {
  const direct = (env.no_proxy ?? env.NO_PROXY ?? "").split(/[\s,]+/).filter(Boolean);
  const bypasses = (entry: string) => entry === "*" || `.${hostname}`.endsWith(`.${entry.replace(/^\*?\./, "")}`);
  return direct.some(bypasses) ? undefined : env.https_proxy || env.HTTPS_PROXY || undefined;
}
