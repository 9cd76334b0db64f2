import { expect, test, vi } from "vitest";
import { pathOf } from "./gitops-world.ts";

const patiently = { timeout: 30_000, interval: 25 };
const maps = "/api/v1/namespaces/default/configmaps";
const crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

export const configMap = (name, data = undefined, metadata = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace: "default", ...metadata },
  data,
});

const deployment = (containers) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "web", namespace: "default" },
  spec: {
    selector: { matchLabels: { app: "web" } },
    template: { metadata: { labels: { app: "web" } }, spec: { containers } },
  },
});

function definition(kind, ...versions) {
  const plural = `${kind.toLowerCase()}s`;
  const properties = { url: { type: "string", pattern: "^https:" }, timeout: { type: "string", default: "60s" } };
  const status = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const openAPIV3Schema = {
    type: "object",
    properties: { spec: { type: "object", required: ["url"], properties }, status },
  };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.acme.example` },
    spec: {
      group: "acme.example",
      scope: "Namespaced",
      names: { kind, plural },
      versions: versions.map((name, at) => ({
        name,
        served: true,
        storage: at === 0,
        subresources: { status: {} },
        schema: { openAPIV3Schema },
      })),
    },
  };
}

const custom = (kind, spec) => ({
  apiVersion: "acme.example/v1",
  kind,
  metadata: { name: "one", namespace: "default" },
  spec,
});
const failure = (code, reason) => ({ status: code, body: { kind: "Status", status: "Failure", code, reason } });

/** What the embedded Kubernetes API and a real kube-apiserver must both do. */
export function testKubeBehaviour(cluster) {
  const send = (...args) => cluster().send(...args);
  const apply = (...args) => cluster().apply(...args);
  const merge = (...args) => cluster().merge(...args);
  const get = (path) => cluster().get(path);
  const created = (object) => vi.waitFor(async () => expect((await apply(object)).status).toBe(201), patiently);

  test("create, update and delete check names, namespaces and versions", async () => {
    const { body } = await send("POST", maps, configMap("plain"));
    expect(await send("POST", maps, configMap("plain"))).toMatchObject(failure(409, "AlreadyExists"));
    expect(await send("POST", maps, configMap("Not_A_Name"))).toMatchObject(failure(422, "Invalid"));
    expect(await send("POST", maps, configMap("count", { n: 1 }))).toMatchObject(failure(400, "BadRequest"));
    expect(await apply(configMap("a", {}, { labels: { url: "https://a" } }))).toMatchObject(failure(422, "Invalid"));
    expect((await apply(configMap("a", {}, { namespace: "absent" }))).body.message).toBe(
      'namespaces "absent" not found',
    );
    expect((await send("PUT", pathOf(body), { ...body, data: { a: "1" } })).status).toBe(200);
    expect(await send("PUT", pathOf(body), { ...body, data: { a: "2" } })).toMatchObject(failure(409, "Conflict"));
    expect(await send("DELETE", pathOf(body), { preconditions: { uid: "other" } })).toMatchObject(
      failure(409, "Conflict"),
    );
    expect((await send("DELETE", pathOf(body))).body).toMatchObject({ kind: "Status", status: "Success" });
    expect(await send("GET", pathOf(body))).toMatchObject(failure(404, "NotFound"));
  });

  test("an apply removes what its manager dropped, keeps what others own, and conflicts unless forced", async () => {
    const shared = (data, query) => apply(configMap("shared", data), `fieldManager=${query}`);
    expect((await shared({ a: "1", b: "1", both: "1" }, "one")).status).toBe(201);
    await shared({ c: "1", both: "1" }, "two");
    expect((await shared({ a: "1" }, "one")).body.data).toEqual({ a: "1", c: "1", both: "1" });
    expect((await shared({ a: "2" }, "three")).body.message).toBe(
      'Apply failed with 1 conflict: conflict with "one": .data.a',
    );
    await shared({ a: "2" }, "three&force=true");
    expect((await shared(undefined, "one")).body.data).toEqual({ a: "2", c: "1", both: "1" });
    expect((await shared({ d: "1" }, "")).status).toBe(422);
  });

  test("an apply that changes nothing, and a dry run, leave the object as it is", async () => {
    const { body } = await apply(configMap("still", { a: "1" }));
    expect((await apply(configMap("still", { a: "1" }))).body).toEqual(body);
    expect((await apply(configMap("still", { a: "2" }), "fieldManager=test&dryRun=All")).body.data).toEqual({ a: "2" });
    await send("DELETE", pathOf(body), { dryRun: ["All"] });
    expect(await get(pathOf(body))).toEqual(body);
  });

  test("a Deployment comes back with defaults, and its containers merge by name", async () => {
    const main = { name: "main", image: "web:1", resources: { limits: { cpu: "1000m" } } };
    const probed = { ...main, livenessProbe: { httpGet: { path: "/", port: 80 } } };
    await apply(deployment([probed, { name: "old", image: "old:1" }]));
    await apply(deployment([{ name: "proxy", image: "proxy" }]), "fieldManager=mesh");
    const { metadata, spec } = (await apply(deployment([main]))).body;
    expect(spec).toMatchObject({ replicas: 1, strategy: { type: "RollingUpdate" } });
    expect(spec.template.spec.containers).toMatchObject([
      { name: "main", imagePullPolicy: "IfNotPresent", resources: { limits: { cpu: "1" } } },
      { name: "proxy", imagePullPolicy: "Always" },
    ]);
    expect(spec.template.spec.containers[0]).not.toHaveProperty("livenessProbe");
    expect([metadata.generation, (await apply(deployment([main]))).body.metadata.generation]).toEqual([3, 3]);
  });

  test("a strategic merge patch changes one container, and null deletes", async () => {
    const object = deployment([
      { name: "a", image: "a:1" },
      { name: "b", image: "b:1" },
    ]);
    object.metadata = { name: "patched", namespace: "default", labels: { stays: "yes", goes: "yes" } };
    await apply(object);
    const patch = {
      metadata: { labels: { goes: null } },
      spec: { template: { spec: { containers: [{ name: "b", image: "b:2" }] } } },
    };
    const { body } = await send("PATCH", pathOf(object), patch, "application/strategic-merge-patch+json");
    expect(body.metadata.labels).toEqual({ stays: "yes" });
    expect(body.spec.template.spec.containers.map(({ image }) => image)).toEqual(["a:1", "b:2"]);
  });

  test("stringData becomes data, and a later apply does not remove its old keys", async () => {
    const secret = (stringData) => ({ ...configMap("key"), kind: "Secret", stringData });
    await apply(secret({ old: "hunter2" }));
    const { body } = await apply(secret({ next: "hunter3" }));
    expect(body).toMatchObject({ type: "Opaque", data: { old: btoa("hunter2"), next: btoa("hunter3") } });
    expect(body).not.toHaveProperty("stringData");
  });

  test("a Secret needs sound keys and those of its type, and an immutable one keeps its data", async () => {
    const secret = (stringData, fields) => ({ ...configMap("strict"), kind: "Secret", stringData, ...fields });
    for (const key of ["a/b", "..a", "."])
      expect(await apply(secret({ [key]: "1" }))).toMatchObject(failure(422, "Invalid"));
    for (const type of ["kubernetes.io/dockerconfigjson", "kubernetes.io/tls"]) {
      expect((await apply(secret({ a: "1" }, { type }))).body.message).toContain("Required value");
    }
    const { body } = await apply(secret({ ".a-b_c": "1" }, { immutable: true }));
    expect((await merge(pathOf(body), { stringData: { b: "2" } })).status).toBe(422);
    expect((await merge(pathOf(body), { immutable: false })).status).toBe(422);
    const labelled = { metadata: { labels: { a: "b" } } };
    expect((await merge(pathOf(body), labelled)).status).toBe(200);
    expect((await merge(`${pathOf(body)}?force=true`, labelled)).body.message).toContain("non-apply patch");
  });

  test("a finalizer holds a deleted object until a patch removes it", async () => {
    const path = pathOf((await apply(configMap("held", { a: "1", b: "1" }, { finalizers: ["acme.example/a"] }))).body);
    expect((await send("DELETE", path)).body.metadata.deletionTimestamp).toBeDefined();
    expect((await merge(path, { data: { a: null } })).body.data).toEqual({ b: "1" });
    expect((await merge(path, { metadata: { finalizers: ["acme.example/b"] } })).status).toBe(422);
    const patch = (operation) => send("PATCH", path, [operation], "application/json-patch+json");
    expect((await patch({ op: "test", path: "/data/b", value: "2" })).status).toBe(422);
    await patch({ op: "remove", path: "/metadata/finalizers/0" });
    expect((await send("GET", path)).status).toBe(404);
  });

  test("lists select and page", async () => {
    for (const tier of ["a", "b", "c"]) await apply(configMap(`tier-${tier}`, undefined, { labels: { tier } }));
    const names = async (query) => (await get(`${maps}?${query}`)).items.map(({ metadata }) => metadata.name);
    expect(await names("labelSelector=tier in (a,c),tier!=a")).toEqual(["tier-c"]);
    expect(await names("fieldSelector=metadata.name=tier-b")).toEqual(["tier-b"]);
    expect((await send("GET", `${maps}?fieldSelector=data.a=1`)).status).toBe(400);
    const { items, metadata } = await get(`${maps}?labelSelector=tier&limit=2`);
    expect(items.map(({ kind }) => kind)).toEqual([undefined, undefined]);
    expect(await names(`labelSelector=tier&limit=2&continue=${metadata.continue}`)).toEqual(["tier-c"]);
  });

  test("a watch resumes from a version, and sees objects leave its selection", async () => {
    const { resourceVersion } = (await get(maps)).metadata;
    const { body } = await apply(configMap("seen", undefined, { labels: { seen: "yes" } }));
    await merge(pathOf(body), { data: { a: "1" } });
    const events = cluster().lines(`${maps}?watch=true&labelSelector=seen&resourceVersion=${resourceVersion}`);
    const next = async () => JSON.parse((await events.next()).value).type;
    expect([await next(), await next()]).toEqual(["ADDED", "MODIFIED"]);
    await merge(pathOf(body), { metadata: { labels: null } });
    expect(await next()).toBe("DELETED");
    await events.return();
  });

  test("a custom resource follows its schema, and its status is written apart", async () => {
    const widget = custom("Widget", { url: "https://a" });
    expect((await apply(widget)).status).toBe(404);
    await apply(definition("Widget", "v1"));
    await created({ ...widget, status: { ignored: true } });
    expect((await apply(custom("Widget", { url: "ftp://a" }))).status).toBe(422);
    expect((await apply(custom("Widget", { timeout: "1s" }))).status).toBe(422);
    expect((await apply(custom("Widget", { url: "https://a", typo: 1 }))).body.message).toContain(
      ".spec.typo: field not declared",
    );
    expect((await merge(pathOf(widget), { spec: [] })).body.message).toContain("must be of type object");
    expect((await send("PUT", pathOf(widget), widget)).status).toBe(422);
    const { body } = await merge(`${pathOf(widget)}/status`, { status: { done: true }, spec: { url: "https://b" } });
    expect([body.metadata.generation, body.spec, body.status]).toEqual([
      1,
      { url: "https://a", timeout: "60s" },
      { done: true },
    ]);
    expect((await merge(pathOf(widget), { spec: { url: "https://b" } })).body.metadata.generation).toBe(2);
  });

  test("a definition keeps its stored versions, and its objects go with it", async () => {
    const gadget = custom("Gadget", { url: "https://a" });
    const path = `${crds}/gadgets.acme.example`;
    await apply(definition("Gadget", "v1beta1"));
    expect((await apply(definition("Gadget", "v1", "v1beta1"))).body.status.storedVersions).toEqual(["v1beta1", "v1"]);
    expect((await apply(definition("Gadget", "v1"))).body.message).toContain("status.storedVersions[0]");
    await merge(`${path}/status`, { status: { storedVersions: ["v1"] } });
    expect((await apply(definition("Gadget", "v1"))).status).toBe(200);
    await created(gadget);
    await send("DELETE", path);
    await created(definition("Gadget", "v1"));
    await created(gadget);
  });
}
