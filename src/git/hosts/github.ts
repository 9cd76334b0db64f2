import { z } from "zod";
import { ProblemError } from "../../common/problem.ts";
import { isRecord } from "../../common/records.ts";
import type { Context } from "../../engine/session.ts";
import { type HttpResponse, isSuccess, jsonOf, type Method } from "../../net/http.ts";
import type { DeployKey, GitHost } from "../host.ts";
import { basicRemote, type Remote } from "../process.ts";
import { fingerprintOf } from "../ssh-key.ts";
import { httpsUrl, type Repository } from "../url.ts";
import { type Attempt, githubFault } from "./github-faults.ts";
import { type GitHubToken, githubToken } from "./github-token.ts";

type Purpose = Pick<Attempt, "action" | "whenDenied">;

const keyPage = z.array(
  z.object({
    id: z.number(),
    title: z.string().nullish(),
    key: z.string(),
    read_only: z.boolean(),
    enabled: z.boolean().default(true),
  }),
);
const meta = z.object({ ssh_keys: z.array(z.string().regex(/^[\w@.-]+ [A-Za-z0-9+/=]+$/)).min(1) });

export function apiBase(host: string): string {
  return host === "github.com" || host.endsWith(".ghe.com") ? `https://api.${host}` : `https://${host}/api/v3`;
}

/** github.com, ghe.com and Enterprise Server. */
export class GitHub implements GitHost {
  readonly #repository: Repository;
  readonly #context: Context;
  readonly #token: GitHubToken;

  constructor(repository: Repository, context: Context) {
    this.#repository = repository;
    this.#context = context;
    this.#token = githubToken(repository.host, context.session.env);
    context.session.redactor.hide(this.#token.value);
  }

  remote(): Remote {
    return basicRemote(httpsUrl(this.#repository), "x-access-token", this.#token.value, this.#context);
  }

  async confirmAccess(): Promise<void> {
    const { path } = this.#repository;
    const fix = `Check git.url. A private repository also looks missing when ${this.#token.variable} has no access to it.`;
    const whenDenied = { code: "git-repository-missing", fix };
    await this.#call("GET", `/repos/${path}`, { action: `show the repository ${path}`, whenDenied });
  }

  async hostKeys(): Promise<string[]> {
    const whenDenied = { code: "git-host-rejected", fix: "Check that git.url names a GitHub host." };
    const response = await this.#call("GET", "/meta", { action: "list its SSH host keys", whenDenied });
    return this.#parse(meta, response, "SSH host keys").ssh_keys.toSorted();
  }

  async listDeployKeys(): Promise<DeployKey[]> {
    const keys: DeployKey[] = [];
    for (let page = 1; ; page++) {
      const response = await this.#call("GET", `${this.#keys}?per_page=100&page=${page}`, this.#onKeys("list"));
      for (const { id, title, key, read_only, enabled } of this.#parse(keyPage, response, "deploy keys")) {
        keys.push({ id, title: title ?? "", fingerprint: fingerprintOf(key), readOnly: read_only, enabled });
      }
      if (!response.headers.get("link")?.includes('rel="next"')) return keys;
    }
  }

  async addReadOnlyKey(title: string, key: string): Promise<void> {
    await this.#call("POST", this.#keys, this.#onKeys("add to"), { title, key, read_only: true });
  }

  async removeDeployKey(id: number): Promise<void> {
    await this.#call("DELETE", `${this.#keys}/${id}`, this.#onKeys("remove one of"));
  }

  get #keys(): string {
    return `/repos/${this.#repository.path}/keys`;
  }

  #onKeys(verb: string): Purpose {
    const fix =
      "Use the token of a repository admin: classic with the repo scope, or fine-grained with write access to Administration.";
    return { action: `${verb} the deploy keys of ${this.#repository.path}`, whenDenied: { code: "git-denied", fix } };
  }

  async #call(method: Method, path: string, purpose: Purpose, body?: object): Promise<HttpResponse> {
    const { host } = this.#repository;
    const origin = apiBase(host);
    const response = await this.#context.http.send({
      method,
      url: origin + path,
      headers: { accept: "application/vnd.github+json", ...(body && { "content-type": "application/json" }) },
      body: body && JSON.stringify(body),
      namedHost: { use: "git", name: host, isErrorReport: (error) => isRecord(error) && "documentation_url" in error },
      credential: { origin, headers: () => ({ authorization: `Bearer ${this.#token.value}` }) },
    });
    // A delete whose answer was lost finds nothing when it is sent again. The next listing tells.
    if (isSuccess(response) || (method === "DELETE" && response.status === 404)) return response;
    throw githubFault(response, { ...purpose, host, tokenVariable: this.#token.variable });
  }

  #parse<Body>(schema: z.ZodType<Body>, response: HttpResponse, what: string): Body {
    const { data } = schema.safeParse(jsonOf(response));
    if (data) return data;
    throw new ProblemError({
      code: "git-host-rejected",
      message: `The answer of ${this.#repository.host} holds no ${what}.`,
      fix: "Check that git.url names a GitHub host, and that no proxy answers in its place.",
    });
  }
}
