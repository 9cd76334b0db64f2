import { type KeyObject, randomBytes, verify } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseJson } from "../core/json.ts";
import { newRsaKeys } from "../core/rsa.ts";
import { organization } from "../git/forge.ts";
import { created, ok, type Routes } from "../git/rest.ts";
import { type Call, failure, notFound, page } from "./responses.ts";

/** A GitHub App that is installed on all of the organisation's repositories. */
export interface App {
  readonly publicKey: KeyObject;
  readonly environment: Record<string, string>;
}

const appId = 4242;
const installationId = 424242;
const permissions = { contents: "write", metadata: "read" };
const installation = {
  id: installationId,
  app_id: appId,
  account: { login: organization, type: "Organization" },
  repository_selection: "all",
  permissions,
};
const undecodable = "A JSON web token could not be decoded";

export async function createApp(directory: string): Promise<App> {
  const { publicKey, privateKey } = await newRsaKeys();
  const file = join(directory, "github-app.pem");
  await writeFile(file, privateKey.export({ type: "pkcs1", format: "pem" }), { mode: 0o600 });
  const environment = {
    GITHUB_APP_ID: `${appId}`,
    GITHUB_APP_INSTALLATION_ID: `${installationId}`,
    GITHUB_APP_PRIVATE_KEY_FILE: file,
  };
  return { publicKey, environment };
}

/** Why a JWT does not sign the app in. */
export function jwtRefusal({ publicKey }: App, jwt: string) {
  const [first = "", second = "", signature = ""] = jwt.split(".");
  const fields = (part: string) => (parseJson(Buffer.from(part, "base64url")) ?? {}) as Record<string, unknown>;
  const { iss, iat, exp } = fields(second);
  if (fields(first).alg !== "RS256") return failure(401, undecodable);
  if (`${iss}` !== `${appId}`) return failure(404, "Integration not found");
  const signed = verify("sha256", Buffer.from(`${first}.${second}`), publicKey, Buffer.from(signature, "base64url"));
  if (!signed) return failure(401, undecodable);
  const now = Date.now() / 1000;
  if (!Number.isInteger(iat) || Number(iat) > now) {
    return failure(
      401,
      "'Issued at' claim ('iat') must be an Integer representing the time that the assertion was issued",
    );
  }
  if (typeof exp !== "number" || exp <= now) {
    const expected = "a numeric value representing the future time at which the assertion expires";
    return failure(401, `'Expiration time' claim ('exp') must be ${expected}`);
  }
  return exp > now + 600 ? failure(401, "'Expiration time' claim ('exp') is too far in the future") : undefined;
}

export function appRoutes(call: Call): Routes {
  const { forge, caller } = call;
  const refusal = caller === "app" ? undefined : failure(401, undecodable);
  const installedIf = (found: boolean) => refusal ?? (found ? ok(installation) : notFound());

  function newToken() {
    const token = `ghs_${randomBytes(18).toString("hex")}`;
    const expiresAt = Date.now() + 3_600_000;
    forge.appTokens.set(token, expiresAt);
    const expires_at = new Date(expiresAt).toISOString().replace(/\.\d+/, "");
    return created({ token, expires_at, permissions, repository_selection: "all" });
  }

  return {
    "GET /app": () => refusal ?? ok({ id: appId, slug: "acme-flux", name: "acme-flux", permissions }),
    "GET /app/installations": () => refusal ?? page(call, [installation]),
    "GET /app/installations/:": (id) => installedIf(id === `${installationId}`),
    "POST /app/installations/:/access_tokens": (id) =>
      refusal ?? (id === `${installationId}` ? newToken() : notFound()),
    "GET /orgs/:/installation": (name) => installedIf(forge.organizations.has(name.toLowerCase())),
    "GET /users/:/installation": (name) => installedIf(forge.organizations.has(name.toLowerCase())),
    "GET /repos/:/:/installation": (owner, name) =>
      installedIf(forge.organizations.has(forge.repository(`${owner}/${name}`)?.owner ?? "")),
  };
}
