import { z } from "zod";
import { ProblemError } from "../../common/problem.ts";
import { isSuccess, jsonOf } from "../../net/http.ts";
import type { Transport } from "../../net/transport.ts";
import { exchangeAudience } from "./clouds.ts";

/** Asks GitHub Actions for the job's token. Each lasts minutes, so one is fetched for every sign-in. */
export async function pipelineToken(address: string, bearer: string | undefined, http: Transport): Promise<string> {
  const fix = "Give the job the permission id-token: write, and pass on the URL and the token that it then gets.";
  const url = URL.parse(address);
  if (!url || !bearer) {
    const message = `The request for a federated token has ${url ? "no bearer token" : "no valid URL"}.`;
    throw new ProblemError({ code: "azure-credential-incomplete", message, fix });
  }
  if (!url.searchParams.has("audience")) url.searchParams.set("audience", exchangeAudience);
  const credential = { origin: url.origin, headers: () => ({ authorization: `Bearer ${bearer}` }) };
  const response = await http.send({
    method: "GET",
    url: url.href,
    headers: { accept: "application/json" },
    credential,
  });
  const token = z.object({ value: z.string() }).safeParse(jsonOf(response)).data?.value;
  if (isSuccess(response) && token) return token;
  const message = `${url.host} gave no federated token.`;
  throw new ProblemError({ code: "azure-sign-in-failed", message, cause: `HTTP ${response.status}`, fix });
}
