import { components } from "./components.ts";

const rbac = "rbac.authorization.k8s.io";
const fluxGroups = [...new Set(components.flatMap(({ kinds }) => kinds.map(({ group }) => group)))];

function role(name: string, verbs: string[], aggregateTo: string[] = []) {
  const labels = Object.fromEntries(aggregateTo.map((parent) => [`${rbac}/aggregate-to-${parent}`, "true"]));
  return {
    apiVersion: `${rbac}/v1`,
    kind: "ClusterRole",
    metadata: { name, ...(aggregateTo.length > 0 && { labels }) },
    rules: [{ apiGroups: fluxGroups, resources: ["*"], verbs }],
  };
}

const binding = (name: string, roleName: string, accounts: string[]) => ({
  apiVersion: `${rbac}/v1`,
  kind: "ClusterRoleBinding",
  metadata: { name },
  roleRef: { apiGroup: rbac, kind: "ClusterRole", name: roleName },
  subjects: accounts.map((account) => ({ kind: "ServiceAccount", name: account, namespace: "flux-system" })),
});

const criticalClasses = { scopeName: "PriorityClass", operator: "In", values: ["system-cluster-critical"] };

export const rbacFile = [
  {
    apiVersion: "v1",
    kind: "ResourceQuota",
    metadata: { name: "critical-pods" },
    spec: { hard: { pods: "1000" }, scopeSelector: { matchExpressions: [criticalClasses] } },
  },
  role("crd-controller", ["*"]),
  role("flux-edit", ["create", "update", "patch", "delete"], ["admin", "edit"]),
  role("flux-view", ["get", "list", "watch"], ["admin", "edit", "view"]),
  binding("cluster-reconciler", "cluster-admin", ["kustomize-controller", "helm-controller"]),
  binding(
    "crd-controller",
    "crd-controller",
    components.map(({ name }) => name),
  ),
];

const policy = (name: string, spec: object) => ({
  apiVersion: "networking.k8s.io/v1",
  kind: "NetworkPolicy",
  metadata: { name },
  spec: { podSelector: {}, policyTypes: ["Ingress"], ...spec },
});

const openPort = (port: number) => [{ from: [{ namespaceSelector: {} }], ports: [{ port, protocol: "TCP" }] }];

export const policiesFile = [
  policy("allow-egress", {
    policyTypes: ["Ingress", "Egress"],
    ingress: [{ from: [{ podSelector: {} }] }],
    egress: [{}],
  }),
  policy("allow-scraping", { ingress: openPort(8080) }),
  policy("allow-webhooks", {
    podSelector: { matchLabels: { app: "notification-controller" } },
    ingress: openPort(9292),
  }),
];
