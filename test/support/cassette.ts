import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";

/** Recordings of real Azure traffic, made by the Azure Service Operator project (MIT). */
export const cassettes = {
  cluster: "Test_AKS_ManagedCluster_20251002preview_CRUD.yaml",
  roleAssignment: "Test_Authorization_RoleAssignment_OnResourceGroup_CRUD.yaml",
  identity: "Test_ManagedIdentity_UserAssignedIdentity_20230131_CRUD.yaml",
};

/**
 * Reads a go-vcr recording, named by its file or by a key of `cassettes`.
 * Bodies are parsed JSON (undefined when empty), and header names are in lower case.
 */
export function readCassette(name) {
  const file = cassettes[name] ?? (name.endsWith(".yaml") ? name : `${name}.yaml`);
  const path = join(process.env.GARBOARD_REFERENCE_DIR ?? "", "azure", file);
  if (!existsSync(path)) throw new Error(`Set GARBOARD_REFERENCE_DIR to a folder that holds azure/${file}.`);
  return parse(readFileSync(path, "utf8")).interactions.map(({ request, response }) => ({
    request: { method: request.method, url: request.url, body: json(request.body) },
    response: { status: response.code, headers: headers(response.headers), body: json(response.body) },
  }));
}

const json = (text) => (text ? JSON.parse(text) : undefined);
const headers = (recorded) =>
  Object.fromEntries(Object.entries(recorded).map(([name, values]) => [name.toLowerCase(), values.join(", ")]));
