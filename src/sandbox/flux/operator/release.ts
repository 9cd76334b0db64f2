import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { asYaml } from "../release/catalog.ts";
import { definition } from "../release/definitions.ts";
import type { Project } from "../release/downloads.ts";

export const operatorName = "flux-operator";
export const operatorGroup = "fluxcd.controlplane.io";

const repository = `controlplaneio-fluxcd/${operatorName}`;
const standInVersion = "v0.58.1";
const namespace = "flux-system";
const labels = { "app.kubernetes.io/name": operatorName };
const metadata = { name: operatorName, namespace, labels };
const rbac = "rbac.authorization.k8s.io";
const kinds = ["FluxInstance", "FluxReport", "ResourceSetInputProvider", "ResourceSet"];
const container = { name: "manager", image: `ghcr.io/${repository}:${standInVersion}` };

const standIn = () => [
  { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
  ...kinds.map((kind) => definition({ kind, group: operatorGroup, version: "v1" }, standInVersion, labels)),
  { apiVersion: "v1", kind: "ServiceAccount", metadata },
  {
    apiVersion: `${rbac}/v1`,
    kind: "ClusterRoleBinding",
    metadata: { name: `${operatorName}-cluster-admin` },
    roleRef: { apiGroup: rbac, kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "ServiceAccount", name: operatorName, namespace }],
  },
  {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata,
    spec: {
      replicas: 1,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { serviceAccountName: operatorName, containers: [container] } },
    },
  },
];

async function readReal(folder: string) {
  const content = await readFile(join(folder, "install.yaml")).catch(() => undefined);
  const version = /\/flux-operator:(v\d+\.\d+\.\d+)/.exec(`${content}`)?.[1];
  if (content && version) return { versions: [version], content: async () => content };
  throw new Error(
    `GARBOARD_SANDBOX_FLUX_OPERATOR_RELEASE names ${folder}, where Flux Operator's install.yaml cannot be read. ` +
      "Put a release's install.yaml there, or unset the variable.",
  );
}

/** The release in `realFolder`, or else the stand-in. */
export async function operatorProject(realFolder?: string): Promise<Project> {
  const release = realFolder
    ? await readReal(realFolder)
    : { versions: [standInVersion], content: async () => Buffer.from(asYaml(standIn())) };
  return { repository, name: operatorName, file: "install.yaml", ...release };
}
