import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, dirname } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { groupId, requestToken } from "../support/azure.ts";
import { startSandbox } from "../support/sandbox.ts";

let box;
let token;
beforeAll(async () => {
  box = await startSandbox();
  token = (await requestToken(box, "https://management.azure.com")).access_token;
});
afterAll(() => box.stop());

const read = (env) => box.garboard(["output", "AzureResourceGroup", "--id", groupId("platform"), "name"], { env });
const signedIn = { code: 0, stdout: "platform\n" };
const inAnHour = () => Math.floor(Date.now() / 1000) + 3600;

/** A PATH whose `az` is the given shell script. */
function pathWithAz(name, script) {
  const az = box.file(`${name}/az`, `#!/bin/sh\n${script}\n`);
  chmodSync(az, 0o755);
  return `${dirname(az)}${delimiter}${box.env.PATH}`;
}

/** Stands in for the platform's identity endpoint, on loopback. */
async function identityEndpoint() {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ access_token: token, expires_on: inAnHour(), token_type: "Bearer" }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  return {
    requests,
    env: { IDENTITY_ENDPOINT: `http://127.0.0.1:${server.address().port}/token`, IDENTITY_HEADER: "test" },
  };
}

test("a certificate", async () => {
  const env = { AZURE_CLIENT_SECRET: "", AZURE_CLIENT_CERTIFICATE_PATH: box.env.GARBOARD_SANDBOX_AZURE_CERTIFICATE };
  expect(await read(env)).toMatchObject(signedIn);
});

test("a federated token", async () => {
  const env = {
    AZURE_CLIENT_SECRET: "",
    AZURE_FEDERATED_TOKEN_FILE: box.env.GARBOARD_SANDBOX_AZURE_FEDERATED_TOKEN_FILE,
  };
  expect(await read(env)).toMatchObject(signedIn);
});

test("az login, which also gives the subscription", async () => {
  const account = JSON.stringify({
    id: box.env.AZURE_SUBSCRIPTION_ID,
    tenantId: box.env.AZURE_TENANT_ID,
    environmentName: "AzureCloud",
  });
  const issued = JSON.stringify({ accessToken: token, expires_on: inAnHour() });
  const PATH = pathWithAz("signed-in", `if [ "$2" = show ]; then echo '${account}'; else echo '${issued}'; fi`);
  expect(await read({ AZURE_CLIENT_SECRET: "", AZURE_SUBSCRIPTION_ID: "", PATH })).toMatchObject(signedIn);
});

test("managed identity, only when asked for", async () => {
  const endpoint = await identityEndpoint();
  const env = {
    ...endpoint.env,
    AZURE_CLIENT_SECRET: "",
    PATH: pathWithAz("signed-out", "echo 'Please run az login' >&2; exit 1"),
  };
  expect(await read(env)).toMatchObject({ code: 1, stderr: expect.stringContaining("azure-credential-missing") });
  expect(endpoint.requests).toEqual([]);
  expect(await read({ ...env, AZURE_TOKEN_CREDENTIALS: "ManagedIdentityCredential" })).toMatchObject(signedIn);
  expect(endpoint.requests).toHaveLength(1);
});

test("a wrong secret gives Entra's reason, is not shown, and has no fallback", async () => {
  const secret = "not-the-right-secret";
  const result = await read({
    AZURE_CLIENT_SECRET: secret,
    AZURE_FEDERATED_TOKEN_FILE: box.env.GARBOARD_SANDBOX_AZURE_FEDERATED_TOKEN_FILE,
  });
  expect(result).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("AADSTS7000215") });
  expect(result.stderr).not.toMatch(new RegExp(`${secret}|\\n\\s+at .*:\\d+`));
});

test("a missing setting is named", async () => {
  expect(await read({ AZURE_TENANT_ID: "" })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("lacks AZURE_TENANT_ID"),
  });
});

test("a wrong subscription is an error, not an absent group", async () => {
  const id = "/subscriptions/99999999-9999-4999-8999-999999999999/resourceGroups/platform";
  const result = await box.garboard(["output", "AzureResourceGroup", "--id", id]);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("SubscriptionNotFound") });
});
