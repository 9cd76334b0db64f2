import type { Forge } from "../git/forge.ts";
import { type Paging, paged } from "../git/rest.ts";
import type { SandboxRequest, SandboxResponse } from "../service.ts";

export interface Call {
  readonly forge: Forge;
  readonly request: SandboxRequest;
}

export const failure = (status: number, message: unknown): SandboxResponse => ({ status, json: { message } });
export const notFound = (what: string) => failure(404, `404 ${what} Not Found`);
export const invalidField = (field: string): SandboxResponse => ({
  status: 400,
  json: { error: `${field} is invalid` },
});

const paging: Paging = {
  parameter: "per_page",
  usual: 20,
  most: 100,
  headers: ({ current, last, total }) => ({
    "x-page": `${current}`,
    "x-next-page": current < last ? `${current + 1}` : "",
    "x-total": `${total}`,
  }),
};

export const page = ({ request }: Call, items: unknown[]) => paged(paging, request.url, items);
