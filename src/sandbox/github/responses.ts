import type { SandboxResponse } from "../service.ts";

export const ok = (json: unknown): SandboxResponse => ({ status: 200, json });

export function failure(status: number, message: string, errors?: unknown[]): SandboxResponse {
  return { status, json: { message, errors, documentation_url: "https://docs.github.com/rest", status: `${status}` } };
}

export const notFound = () => failure(404, "Not Found");

/** One page of a list, with the `Link` header that leads to the others. */
export function page(url: URL, items: unknown[]): SandboxResponse {
  const positive = (name: string) => Math.max(Number.parseInt(url.searchParams.get(name) ?? "", 10), 0);
  const size = Math.min(positive("per_page") || 30, 100);
  const current = positive("page") || 1;
  const last = Math.ceil(items.length / size);
  const targets = {
    ...(current > 1 && { prev: current - 1, first: 1 }),
    ...(current < last && { next: current + 1, last }),
  };
  const link = Object.entries(targets).map(([relation, number]) => {
    const target = new URL(url);
    target.searchParams.set("page", `${number}`);
    return `<${target}>; rel="${relation}"`;
  });
  const json = items.slice((current - 1) * size, current * size);
  return { status: 200, json, headers: link.length > 0 ? { link: link.join(", ") } : {} };
}
