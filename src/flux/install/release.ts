import { createHash, randomUUID } from "node:crypto";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import type { Environment } from "../../common/environment.ts";
import { messageOf, ProblemError } from "../../common/problem.ts";
import type { Context } from "../../engine/session.ts";
import { isSuccess } from "../../net/http.ts";
import type { ReleaseFiles } from "./render.ts";

const upstream = "https://github.com/fluxcd/flux2/releases/download";
const archiveName = "manifests.tar.gz";

const sha256 = (data: Buffer) => createHash("sha256").update(data).digest("hex");

/**
 * The checksum always comes from the source, and the cache is keyed by it. So neither a damaged
 * file nor one that came from another source can be taken for the release.
 */
export async function loadRelease(version: string, context: Context): Promise<ReleaseFiles> {
  const { env } = context.session;
  const base = `${(env.GARBOARD_FLUX_RELEASES || upstream).replace(/\/+$/, "")}/${version}`;
  const checksums = await readAsset(`${base}/flux_${version.slice(1)}_checksums.txt`, context);
  const expected = /^([0-9a-f]{64}) [ *]manifests\.tar\.gz\r?$/m.exec(new TextDecoder().decode(checksums))?.[1];
  if (!expected) throw invalid(base, `The checksums file does not list ${archiveName}.`);
  const cacheFile = cacheFileFor(expected, env);
  const cached = cacheFile ? await readFile(cacheFile).catch(() => undefined) : undefined;
  if (cached && sha256(cached) === expected) return unpack(cached, base);
  const archive = await readAsset(`${base}/${archiveName}`, context);
  if (sha256(archive) !== expected) throw invalid(base, `Its SHA-256 is ${sha256(archive)}, not ${expected}.`);
  // A cache that cannot be written only costs the next run a download.
  if (cacheFile) await store(cacheFile, archive).catch(() => {});
  return unpack(archive, base);
}

async function readAsset(location: string, { http }: Context): Promise<Buffer> {
  const unavailable = (cause: string) =>
    new ProblemError({
      code: "flux-release-unavailable",
      message: `${location} cannot be read.`,
      cause,
      fix: "Check flux.version. GARBOARD_FLUX_RELEASES can name an HTTPS mirror or a folder that holds the release.",
    });
  if (!location.startsWith("https://")) {
    return readFile(location).catch((error: unknown) => Promise.reject(unavailable(messageOf(error))));
  }
  const response = await http.send({ method: "GET", url: location, followRedirects: true });
  if (!isSuccess(response)) throw unavailable(`HTTP ${response.status}`);
  return response.body;
}

function cacheFileFor(checksum: string, env: Environment): string | undefined {
  const root = env.XDG_CACHE_HOME || (env.HOME && join(env.HOME, ".cache"));
  return root && join(root, "garboard", "flux", `${checksum}.tar.gz`);
}

async function store(file: string, data: Buffer): Promise<void> {
  const partial = `${file}.${randomUUID()}`;
  await mkdir(dirname(file), { recursive: true });
  await writeFile(partial, data);
  await rename(partial, file);
}

/** In memory: no name in the archive ever becomes a path. */
async function unpack(archive: Buffer, base: string): Promise<ReleaseFiles> {
  const { Parser } = await import("tar");
  const contents = new Map<string, Promise<Buffer>>();
  await new Promise((resolve, reject) => {
    new Parser({ strict: true, onReadEntry: (entry) => contents.set(posix.normalize(entry.path), entry.concat()) })
      .on("error", (error) => reject(invalid(base, messageOf(error))))
      .on("end", resolve)
      .end(archive);
  });
  const files = new Map<string, string>();
  for (const [name, content] of contents) files.set(name, (await content).toString());
  return files;
}

function invalid(base: string, cause: string): ProblemError {
  return new ProblemError({
    code: "flux-release-invalid",
    message: `${base}/${archiveName} failed verification, so it is not used.`,
    cause,
    fix: "Check that the mirror or proxy serves the release's original files.",
  });
}
