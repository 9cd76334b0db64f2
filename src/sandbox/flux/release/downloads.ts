import { createHash } from "node:crypto";
import { ok } from "../../git/rest.ts";
import type { PublicProjects } from "../../github/front.ts";
import { notFound } from "../../github/responses.ts";
import type { SandboxResponse, Service } from "../../service.ts";

/** A project on github.com. Each release has one file, and a checksum file beside it. */
export interface Project {
  readonly repository: string;
  /** What the checksum file's name starts with. */
  readonly name: string;
  readonly file: string;
  /** Oldest first. */
  readonly versions: string[];
  content(version: string): Promise<Buffer>;
}

const assetHost = "release-assets.githubusercontent.com";

const assetNames = ({ file, name }: Project, version: string) => [file, `${name}_${version.slice(1)}_checksums.txt`];

const assetsOf = (projects: Project[]) =>
  projects.flatMap((project) =>
    project.versions.flatMap((version) =>
      assetNames(project, version).map((name) => {
        const path = `/${project.repository}/releases/download/${version}/${name}`;
        return { project, version, name, path };
      }),
    ),
  );

function describe(project: Project, which: string): SandboxResponse {
  const { versions } = project;
  const version = which === "latest" ? versions.at(-1) : versions.find((one) => which === `tags/${one}`);
  if (!version) return notFound();
  const assets = assetsOf([project])
    .filter((asset) => asset.version === version)
    .map(({ name, path }) => ({ name, browser_download_url: `https://github.com${path}` }));
  return ok({ tag_name: version, name: version, draft: false, prerelease: false, assets });
}

const redirect = (location: string) => ({ status: 302, headers: { location } });

/** The projects' releases as github.com shows them. */
export function releasePages(projects: Project[]): PublicProjects {
  function split(path: string) {
    const [, repository, rest = ""] = /^\/([^/]+\/[^/]+)\/releases\/(.+)$/.exec(path) ?? [];
    return { project: projects.find((one) => one.repository === repository), rest };
  }
  return {
    api(path) {
      const { project, rest } = split(path.replace(/^\/repos/, ""));
      return project && describe(project, rest);
    },
    web(path) {
      const { project, rest } = split(path);
      if (project && rest.startsWith("latest/download/")) {
        return redirect(`https://github.com${path.replace("latest/download", `download/${project.versions.at(-1)}`)}`);
      }
      return assetsOf(projects).some((asset) => asset.path === path)
        ? redirect(`https://${assetHost}${path}`)
        : undefined;
    },
  };
}

/** The host to which GitHub redirects downloads. */
export function releaseAssets(projects: Project[]): Service {
  return {
    state: { projects },
    answersFor: (host) => host === assetHost,
    async handle({ url, headers }) {
      if (headers.authorization) return { status: 400, body: "A credential followed a redirect to another host." };
      const asset = assetsOf(projects).find(({ path }) => path === url.pathname);
      if (!asset) return { status: 404, body: "Not Found" };
      const { project, version, name } = asset;
      const content = await project.content(version);
      const checksums = `${createHash("sha256").update(content).digest("hex")}  ${project.file}\n`;
      const body = name === project.file ? content : checksums;
      return { status: 200, headers: { "content-type": "application/octet-stream" }, body };
    },
  };
}
