import type { SandboxResponse, Service } from "../service.ts";
import type { RequestLog } from "./log.ts";

/** What `sandbox log` and `sandbox inventory` read. */
export function control(path: string, services: readonly Service[], log: RequestLog): SandboxResponse {
  if (path === "/log") return { status: 200, body: log.read() };
  if (path !== "/inventory") return { status: 404, body: "This is the proxy of a Garboard sandbox.\n" };
  const lines = services
    .flatMap((service) => service.inventory?.() ?? [])
    .map(({ type, id }) => `${JSON.stringify({ type, id })}\n`);
  return { status: 200, body: lines.sort().join("") };
}
