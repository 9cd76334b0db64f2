import type { Forge } from "../git/forge.ts";
import { type Paging, paged } from "../git/rest.ts";
import type { SandboxRequest, SandboxResponse } from "../service.ts";

export interface Call {
  readonly forge: Forge;
  readonly request: SandboxRequest;
}

export const host = "gitea.acme.example";
export const login = "acme-admin";

export const failure = (status: number, message: string): SandboxResponse => ({
  status,
  json: { message, url: `https://${host}/api/swagger` },
});

export const notFound = () => failure(404, "not found");
export const invalidField = (field: string) =>
  failure(422, `[${field.charAt(0).toUpperCase()}${field.slice(1)}]: Required`);

const paging: Paging = {
  parameter: "limit",
  usual: 30,
  most: 50,
  headers: ({ total }) => ({ "x-total-count": `${total}` }),
};

export const page = ({ request }: Call, items: unknown[]) => paged(paging, request.url, items);
