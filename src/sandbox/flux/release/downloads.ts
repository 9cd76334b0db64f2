import { createHash } from "node:crypto";
import { ok } from "../../git/rest.ts";
import type { PublicProjects } from "../../github/front.ts";
import { notFound } from "../../github/responses.ts";
import type { SandboxResponse, Service } from "../../service.ts";
import type { Catalog } from "./catalog.ts";

const assetHost = "release-assets.githubusercontent.com";
const releases = "https://github.com/fluxcd/flux2/releases";
const archiveName = "manifests.tar.gz";
const missing = { status: 404, body: "Not Found" };

const assetNames = (version: string) => [archiveName, `flux_${version.slice(1)}_checksums.txt`];

/** Splits `VERSION/ASSET`, if the catalog has it. */
function findAsset({ versions }: Catalog, path: string) {
  const assets = versions.flatMap((version) => assetNames(version).map((name) => ({ version, name })));
  return assets.find(({ version, name }) => path === `${version}/${name}`);
}

function describe({ versions }: Catalog, which: string): SandboxResponse {
  const version = which === "latest" ? versions.at(-1) : versions.find((one) => which === `tags/${one}`);
  if (!version) return notFound();
  const assets = assetNames(version).map((name) => ({
    name,
    browser_download_url: `${releases}/download/${version}/${name}`,
  }));
  return ok({ tag_name: version, name: version, draft: false, prerelease: false, assets });
}

/** fluxcd/flux2 as github.com shows it. */
export function fluxProject(catalog: Catalog): PublicProjects {
  return {
    api(path) {
      const which = /^\/repos\/fluxcd\/flux2\/releases\/(.+)$/.exec(path)?.[1];
      return which ? describe(catalog, which) : undefined;
    },
    web(path) {
      const asset = /^\/fluxcd\/flux2\/releases\/download\/(.+)$/.exec(path)?.[1];
      if (!asset || !findAsset(catalog, asset)) return undefined;
      return { status: 302, headers: { location: `https://${assetHost}/flux2/${asset}` } };
    },
  };
}

/** The host to which GitHub redirects downloads. */
export function releaseAssets(catalog: Catalog): Service {
  return {
    answersFor: (host) => host === assetHost,
    async handle({ url, headers }) {
      if (headers.authorization) return { status: 400, body: "A credential followed a redirect to another host." };
      const asset = findAsset(catalog, url.pathname.replace(/^\/flux2\//, ""));
      if (!asset) return missing;
      const archive = await catalog.archive(asset.version);
      const checksums = `${createHash("sha256").update(archive).digest("hex")}  ${archiveName}\n`;
      const body = asset.name === archiveName ? archive : checksums;
      return { status: 200, headers: { "content-type": "application/octet-stream" }, body };
    },
  };
}
