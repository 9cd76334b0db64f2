import { stringify } from "yaml";
import { groupId } from "./azure.ts";

export const registryId = `${groupId("platform")}/providers/Microsoft.ContainerRegistry/registries/acmeimages`;
export const systemPool = { name: "system", mode: "System", vmSize: "Standard_D4s_v5", count: 2 };

export const manifest = (kind, name, spec, metadata = {}) => ({
  apiVersion: "garboard.dev/v1alpha1",
  kind,
  metadata: { name, ...metadata },
  spec,
});

export const group = (name, spec = {}, metadata = {}) =>
  manifest("AzureResourceGroup", name, { location: "westeurope", ...spec }, metadata);

export const cluster = (name, spec = {}, metadata = {}) =>
  manifest("AksCluster", name, { resourceGroup: { ref: name }, pools: [systemPool], ...spec }, metadata);

export const asYaml = (...documents) => documents.map((document) => stringify(document)).join("---\n");
