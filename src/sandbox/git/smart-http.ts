import { gunzipSync } from "node:zlib";
import type { SandboxRequest, SandboxResponse } from "../service.ts";
import { type GitAccess, type GitProgram, httpCredential, type Refusal, repositoryPath } from "./access.ts";
import { flush, packet } from "./packets.ts";
import { git } from "./run.ts";

export interface GitCall {
  readonly path: string;
  readonly program: GitProgram;
  readonly advertise: boolean;
}

/** What a request asks of Git's smart HTTP protocol, if it speaks it. */
export function gitCall({ method, url }: SandboxRequest): GitCall | undefined {
  const advertise = method === "GET";
  const [, path, program] = advertise
    ? (/^(.+)\/info\/refs git-(.+)$/.exec(`${url.pathname} ${url.searchParams.get("service")}`) ?? [])
    : (/^POST (.+)\/git-(.+)$/.exec(`${method} ${url.pathname}`) ?? []);
  if (!path || (program !== "upload-pack" && program !== "receive-pack")) return undefined;
  return { path: repositoryPath(path), program, advertise };
}

export const isPush = (call: GitCall) => call.program === "receive-pack" && !call.advertise;

function refuse({ status, message }: Refusal): SandboxResponse {
  const challenge = status === 401 && { "www-authenticate": 'Basic realm="Git"' };
  return { status, headers: { "content-type": "text/plain; charset=UTF-8", ...challenge }, body: message };
}

export async function serveGit(access: GitAccess, call: GitCall, request: SandboxRequest): Promise<SandboxResponse> {
  const { path, program, advertise } = call;
  const repository = access.overHttps(httpCredential(request.headers.authorization), path, program);
  if ("message" in repository) return refuse(repository);

  const protocol = String(request.headers["git-protocol"] ?? "");
  const output = await git(
    [program, "--stateless-rpc", ...(advertise ? ["--advertise-refs"] : []), repository.directory],
    request.headers["content-encoding"] === "gzip" ? gunzipSync(request.body) : request.body,
    { GIT_PROTOCOL: protocol },
  );
  const speaksVersion2 = program === "upload-pack" && protocol.includes("version=2");
  const preamble = advertise && !speaksVersion2 ? packet(`# service=git-${program}\n`) + flush : "";
  return {
    status: 200,
    headers: {
      "content-type": `application/x-git-${program}-${advertise ? "advertisement" : "result"}`,
      "cache-control": "no-cache",
    },
    body: Buffer.concat([Buffer.from(preamble), output]),
  };
}
