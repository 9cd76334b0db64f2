import type { LookupFunction } from "node:net";
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import type { Environment } from "../common/environment.ts";
import type { TlsSettings } from "./http.ts";
import { proxyForOrigin } from "./proxy.ts";

export interface Pool {
  request(options: Dispatcher.RequestOptions & { readonly origin: string }): Promise<Dispatcher.ResponseData>;
  /** Lets the requests under way finish. */
  close(): Promise<unknown>;
  destroy(): Promise<unknown>;
}

/** In a module of its own, so that offline commands never load the HTTP library. */
export function createPool(env: Environment, tls: TlsSettings, lookup?: LookupFunction): Pool {
  const byProxy = new Map<string | undefined, Dispatcher>();
  const open = (uri: string | undefined) =>
    uri ? new ProxyAgent({ uri, requestTls: { ...tls } }) : new Agent({ connect: { ...tls, lookup } });
  return {
    async request(options) {
      const proxy = proxyForOrigin(new URL(options.origin), env)?.href;
      const agent = byProxy.get(proxy) ?? open(proxy);
      byProxy.set(proxy, agent);
      return agent.request(options);
    },
    close: () => Promise.all([...byProxy.values()].map((agent) => agent.close())),
    destroy: () => Promise.all([...byProxy.values()].map((agent) => agent.destroy())),
  };
}
