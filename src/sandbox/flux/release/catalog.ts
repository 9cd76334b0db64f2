import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { components, standInVersions } from "./components.ts";
import { controllerFile } from "./controller-file.ts";
import { policiesFile, rbacFile } from "./shared-files.ts";

export interface Catalog {
  /** Oldest first. */
  readonly versions: string[];
  /** The release's `manifests.tar.gz`. */
  archive(version: string): Promise<Buffer>;
}

async function pack(folder: string): Promise<Buffer> {
  const { create } = await import("tar");
  const files = (await readdir(folder)).filter((name) => name.endsWith(".yaml")).sort();
  // Without times and owners, so that a checksum cached from one sandbox holds in the next.
  return create({ cwd: folder, gzip: true, portable: true, noMtime: true }, files).concat();
}

async function writeStandIn(folder: string, version: string): Promise<string> {
  const files = new Map<string, object[]>(components.map((one) => [one.name, controllerFile(one, version)]));
  files.set("rbac", rbacFile).set("policies", policiesFile);
  await mkdir(folder, { recursive: true });
  for (const [name, objects] of files) {
    const documents = objects.map((object) => stringify(object, { aliasDuplicateObjects: false }));
    await writeFile(join(folder, `${name}.yaml`), documents.join("---\n"));
  }
  return folder;
}

async function versionsIn(folder: string): Promise<string[]> {
  const versions = (await readdir(folder).catch(() => [])).filter((name) => /^v\d+\.\d+\.\d+$/.test(name));
  if (versions.length > 0) return versions.sort(new Intl.Collator("en", { numeric: true }).compare);
  throw new Error(
    `GARBOARD_SANDBOX_FLUX_RELEASES names ${folder}, where no folder such as v2.9.4 can be read. ` +
      "Unpack a release's manifests.tar.gz into one, or unset the variable.",
  );
}

/** The releases in `realFolder`, or else the stand-ins, which are written to `scratch` on demand. */
export async function openCatalog(scratch: string, realFolder?: string): Promise<Catalog> {
  const archives = new Map<string, Promise<Buffer>>();
  const build = async (version: string) =>
    pack(realFolder ? join(realFolder, version) : await writeStandIn(join(scratch, version), version));
  return {
    versions: realFolder ? await versionsIn(realFolder) : standInVersions,
    archive(version) {
      const archive = archives.get(version) ?? build(version);
      archives.set(version, archive);
      return archive;
    },
  };
}
