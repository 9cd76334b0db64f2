import { accessReviews, type Resource } from "./resources.ts";

const allVerbs = ["create", "delete", "get", "list", "patch", "update", "watch"];

function describe(resource: Resource) {
  const { plural: name, kind, namespaced, shortNames } = resource;
  const verbs = resource === accessReviews ? ["create"] : allVerbs;
  const status = { name: `${name}/status`, singularName: "", namespaced, kind, verbs: ["get", "patch", "update"] };
  return [
    { name, singularName: kind.toLowerCase(), namespaced, kind, verbs, shortNames },
    ...(resource.hasStatus ? [status] : []),
  ];
}

function groups(resources: Resource[]) {
  const names = new Set(resources.map((resource) => resource.group).filter(Boolean));
  return [...names].map((name) => {
    const served = new Set(resources.filter(({ group }) => group === name).map(({ version }) => version));
    const stableFirst = [...served].sort((one, other) => one.length - other.length || other.localeCompare(one));
    const versions = stableFirst.map((version) => ({ groupVersion: `${name}/${version}`, version }));
    return { name, versions, preferredVersion: versions[0] };
  });
}

/** The discovery document at a path, if there is one. */
export function discover(resources: Resource[], path: string): unknown {
  if (path === "/api") return { kind: "APIVersions", versions: ["v1"] };
  if (path === "/apis") return { kind: "APIGroupList", apiVersion: "v1", groups: groups(resources) };
  const group = groups(resources).find(({ name }) => path === `/apis/${name}`);
  if (group) return { kind: "APIGroup", apiVersion: "v1", ...group };
  const served = resources.filter(({ group, apiVersion }) => path === `/${group ? "apis" : "api"}/${apiVersion}`);
  const groupVersion = served[0]?.apiVersion;
  return (
    groupVersion && { kind: "APIResourceList", apiVersion: "v1", groupVersion, resources: served.flatMap(describe) }
  );
}

export function versionInfo(kubernetesVersion: string) {
  const [major, minor, patch = "0"] = kubernetesVersion.replace(/^v/, "").split(".");
  return { major, minor, gitVersion: `v${major}.${minor}.${patch}`, compiler: "gc", platform: "linux/amd64" };
}
