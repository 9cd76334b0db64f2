import type { LookupFunction } from "node:net";
import { type Dispatcher, EnvHttpProxyAgent } from "undici";
import type { Environment } from "../common/environment.ts";
import type { TlsSettings } from "./http.ts";

/** In a module of its own, so that offline commands never load the HTTP library. */
export function createPool(env: Environment, tls: TlsSettings, lookup?: LookupFunction): Dispatcher {
  return new EnvHttpProxyAgent({
    httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? "",
    httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? "",
    noProxy: env.no_proxy ?? env.NO_PROXY ?? "",
    connect: { ...tls, lookup },
    requestTls: { ...tls },
  });
}
