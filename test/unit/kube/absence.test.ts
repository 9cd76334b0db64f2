import { expect, test } from "vitest";
import { KubeClient } from "../../../src/kube/client.ts";
import { kubeTypes, named } from "../../../src/kube/object.ts";

const answering = (text) =>
  new KubeClient(
    { server: "https://gateway.example/clusters/one", tls: {} },
    { send: async () => ({ status: 404, headers: new Headers(), body: Buffer.from(text) }) },
  );

test("a proxy's 404 is not taken for an empty cluster", async () => {
  const namespace = named(kubeTypes.namespace, "flux-system");
  await expect(answering("<h1>Not Found</h1>").get(namespace)).rejects.toThrow("refused to read");
  expect(await answering('{"kind":"Status"}').get(namespace)).toBeUndefined();
  expect(await answering("404 page not found").list({ apiVersion: "absent.example/v1", kind: "Thing" })).toEqual([]);
});
