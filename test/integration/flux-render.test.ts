import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { emptyFolder, printFolder } from "../../src/flux/folder.ts";
import { installOptions } from "../../src/flux/install/options.ts";
import { renderComponents } from "../../src/flux/install/render.ts";
import { renderSync } from "../../src/flux/sync-objects.ts";
import { parseDocuments } from "../../src/flux/yaml.ts";

function reference(...parts) {
  const folder = process.env.GARBOARD_REFERENCE_DIR;
  if (!folder) throw new Error("Set GARBOARD_REFERENCE_DIR to the folder that holds flux/release-manifests.");
  return join(folder, "flux", ...parts);
}
const read = (...parts) => readFileSync(reference(...parts), "utf8");
const marker = { stack: "s", namespace: "n", kind: "FluxBootstrap", name: "a", part: "files", manager: "cli" };
const withoutMarker = (text) => text.replace(/^# \[garboard .*\n/m, "");

function generate(options) {
  const names = readdirSync(reference("release-manifests", options.version));
  const release = new Map(names.map((name) => [name, read("release-manifests", options.version, name)]));
  const sync = renderSync({
    namespace: "flux-system",
    url: "ssh://git@github.com/equinor/radix-flux",
    branch: "master",
    path: "clusters/production",
    interval: "1m",
    secretName: "flux-system",
  });
  return printFolder(
    { components: renderComponents(release, installOptions.parse(options)), sync },
    emptyFolder,
    marker,
  );
}

test.each([
  ["cli-export/v2.8.8-default.yaml", { version: "v2.8.8" }],
  [
    "cli-export/v2.8.8-all-options.yaml",
    {
      version: "v2.8.8",
      namespace: "gitops",
      components: ["source-controller", "kustomize-controller"],
      componentsExtra: ["source-watcher"],
      registry: "registry.example.com/mirror",
      imagePullSecret: "regcred",
      networkPolicy: false,
      watchAllNamespaces: false,
      logLevel: "debug",
      clusterDomain: "corp.internal",
      tolerationKeys: ["CriticalAddonsOnly", "example.com/dedicated"],
    },
  ],
  [
    "generated/v2.9.4/flux-system/gotk-components.yaml",
    { version: "v2.9.4", componentsExtra: ["image-reflector-controller", "image-automation-controller"] },
  ],
])("the components equal %s object for object, under the same header", (file, options) => {
  const [ours, theirs] = [withoutMarker(generate(options).get("gotk-components.yaml")), read(file)];
  expect(parseDocuments(theirs).length).toBeGreaterThan(20);
  expect(parseDocuments(ours)).toEqual(parseDocuments(theirs));
  expect(ours.split("\n", 5)).toEqual(theirs.split("\n", 5));
});

test.each(["gotk-sync.yaml", "kustomization.yaml"])("%s equals that of flux bootstrap byte for byte", (name) => {
  expect(withoutMarker(generate({ version: "v2.9.4" }).get(name))).toBe(read("generated/v2.9.3/flux-system", name));
});
