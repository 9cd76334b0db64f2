import { existsSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { groupId } from "../support/azure.ts";
import { fluxManifest } from "../support/fleet.ts";
import { group, manifest } from "../support/manifests.ts";
import { annotated, eventually, namespace, secret, startManagement } from "../support/operator.ts";

const served = ["platform", "team", "rival", "leaving"];
const inside = (where, annotations = {}) => annotated(annotations, { namespace: where });

let world;
let login;
beforeAll(async () => {
  world = await startManagement({ namespaces: served });
  await world.apply(namespace("unserved"));
  world.start([
    `--namespaces=${served}`,
    "--global-credential-namespaces=platform",
    "--git-hosts=github.com",
    "--cluster-hosts=*.azmk8s.io",
  ]);
  const { AZURE_SUBSCRIPTION_ID, AZURE_TENANT_ID, AZURE_CLIENT_ID, AZURE_CLIENT_SECRET } = world.box.env;
  login = { AZURE_SUBSCRIPTION_ID, AZURE_TENANT_ID, AZURE_CLIENT_ID, AZURE_CLIENT_SECRET };
});
afterAll(() => world?.stop());

const arm = (method, id, body, version = "2021-04-01") => world.box.arm(method, `${id}?api-version=${version}`, body);
const exists = async (name) => (await arm("GET", groupId(name))).status === 200;

test.concurrent("the generated RBAC gives nothing beyond the served namespaces and the one ServiceAccount", async () => {
  const can = async (question) =>
    (
      await world.box.run("kubectl", [`--kubeconfig=${world.kubeconfig}`, "auth", "can-i", ...question.split(" ")])
    ).stdout.trim();
  const answers = {
    "get secrets -n team": "yes",
    "get secrets -n unserved": "no",
    "delete aksclusters -n team": "no",
    "create serviceaccounts/garboard-workload --subresource=token -n team": "yes",
    "create serviceaccounts/default --subresource=token -n team": "no",
  };
  expect(await Promise.all(Object.keys(answers).map(can))).toEqual(Object.values(answers));
});

test.concurrent("the global credential serves only the listed namespaces, and references stay in their own", async () => {
  const [ours, theirs] = [group("granted", {}, inside("platform")), group("refused", {}, inside("team"))];
  await world.apply(ours);
  await world.reaches(ours, "Succeeded");
  const reaching = manifest("AzureIdentity", "reaching", { resourceGroup: { ref: "granted" } }, inside("team"));
  const borrowing = group("borrowing", {}, inside("team", { "credential-from": "platform/login" }));
  await world.apply(secret("login", "platform", login), theirs, reaching, borrowing);
  await world.reaches(theirs, "AzureCredentialMissing");
  expect((await world.reaches(reaching, "DanglingReference")).ready.message).not.toContain("platform");
  await world.reaches(borrowing, "SecretNotFound");
  await world.remove(theirs, reaching, borrowing);
});

test.concurrent("a credential is kept until its dependants are gone", async () => {
  const user = group("kept", {}, inside("leaving"));
  await world.apply(secret("garboard-credential", "leaving", login), user);
  expect((await world.reaches(user, "Succeeded")).secrets).toEqual(["garboard-credential"]);
  await world.kubectl(["delete", "secret", "garboard-credential", "-n", "leaving", "--wait=false"]);
  await world.apply(group("kept", { tags: { still: "managed" } }, inside("leaving")));
  await world.reaches(user, "Succeeded");
  await world.remove(user);
  await world.kubectl(["wait", "--for=delete", "secret/garboard-credential", "-n", "leaving", "--timeout=120s"]);
  expect(await exists("kept")).toBe(false);
});

test.concurrent("workload identity presents the tenant's ServiceAccount, so a client id cannot be borrowed", async () => {
  const id = `${groupId("platform")}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/team`;
  const registration = `/subscriptions/${login.AZURE_SUBSCRIPTION_ID}/providers/Microsoft.ManagedIdentity/register`;
  await arm("POST", registration);
  const { clientId, principalId } = await eventually(async () => {
    const { status, body } = await arm("PUT", id, { location: "westeurope" }, "2023-01-31");
    expect(status).toBeLessThan(300);
    return body.properties;
  });
  const trust = (name, subject) => {
    const properties = {
      issuer: world.box.env.GARBOARD_SANDBOX_KUBE_ISSUER,
      subject,
      audiences: ["api://AzureADTokenExchange"],
    };
    const put = () => arm("PUT", `${id}/federatedIdentityCredentials/${name}`, { properties }, "2023-01-31");
    return eventually(async () => expect((await put()).status).toBeLessThan(300));
  };
  await trust("team", "system:serviceaccount:team:garboard-workload");
  await trust("operator", "system:serviceaccount:garboard-system:garboard-operator");
  const scope = { id: `/subscriptions/${login.AZURE_SUBSCRIPTION_ID}` };
  const principal = { objectId: principalId, type: "ServicePrincipal" };
  const grant = manifest("AzureRoleAssignment", "team", { principal, role: "Contributor", scope }, inside("platform"));
  const { AZURE_CLIENT_SECRET: _, ...ids } = { ...login, AZURE_CLIENT_ID: clientId };
  const [own, stolen] = ["team", "rival"].map((where) =>
    group(`by-${where}`, {}, inside(where, { "credential-from": "federated" })),
  );
  const account = (where) => ({
    apiVersion: "v1",
    kind: "ServiceAccount",
    metadata: { name: "garboard-workload", namespace: where },
  });
  await world.apply(
    grant,
    account("team"),
    secret("federated", "team", ids),
    secret("federated", "rival", ids),
    own,
    stolen,
  );
  await world.reaches(own, "Succeeded");
  await world.reaches(stolen, "ServiceAccountUnavailable");
  await world.apply(account("rival"), { ...stolen, spec: { location: "eastus" } });
  await eventually(async () =>
    expect((await world.read(stolen)).status.conditions[0].message).toMatch(/AADSTS\d+.*system:serviceaccount:rival/s),
  );
  expect(await exists("by-rival")).toBe(false);
});

test.concurrent("no file, program or unlisted host can be reached through a manifest or a kubeconfig", async () => {
  const ran = `${world.box.file("plug-in", "")}.ran`;
  const kubeconfig = (user, server = "https://one.azmk8s.io") =>
    JSON.stringify({
      "current-context": "c",
      contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
      clusters: [{ name: "c", cluster: { server } }],
      users: [{ name: "u", user }],
    });
  const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "touch", args: [ran] };
  const bySecret = (name) => ({ cluster: { kubeconfig: { secretRef: { name } } } });
  const cases = [
    ["path", "local-access-refused", { cluster: { kubeconfig: { path: world.box.env.KUBECONFIG } } }],
    ["ambient", "local-access-refused", { cluster: { kubeconfig: {} } }],
    ["exec", "local-access-refused", bySecret("exec"), kubeconfig({ exec })],
    ["file", "local-access-refused", bySecret("file"), kubeconfig({ tokenFile: world.kubeconfig })],
    ["server", "host-not-allowed", bySecret("server"), kubeconfig({ token: "t" }, "https://unlisted.example")],
    ["git", "host-not-allowed", { ...bySecret("exec"), git: { url: "ssh://git@github.acme.example/acme/fleet.git" } }],
  ].map(([name, code, spec, text]) => ({
    code,
    object: { ...fluxManifest(spec), metadata: { name, namespace: "platform" } },
    secrets: text ? [secret(name, "platform", { kubeconfig: text })] : [],
  }));
  await world.apply(...cases.flatMap(({ object, secrets }) => [...secrets, object]));
  for (const { object, code } of cases) {
    await eventually(async () =>
      expect((await world.read(object)).status.problems).toContainEqual(expect.objectContaining({ code })),
    );
  }
  expect(existsSync(ran)).toBe(false);
  expect((await world.box.log()).filter(({ host }) => host.endsWith(".example"))).toEqual([]);
  await world.remove(...cases.map(({ object }) => object));
});

test.concurrent("an export never goes over another's, and a forged status deletes nothing", async () => {
  const precious = secret("precious", "platform", { key: "value" });
  const forger = group("forger", {}, inside("platform", { "export-secret": "precious" }));
  await arm("PUT", groupId("victim"), { location: "westeurope" });
  await world.apply(precious, forger);
  await world.reaches(forger, "ExportNotOurs");
  const status = {
    outputs: { id: groupId("victim"), name: "victim" },
    exports: [{ kind: "Secret", name: "precious" }],
  };
  const patch = ["--subresource=status", "--type=merge", "-p", JSON.stringify({ status })];
  await world.kubectl(["patch", "azureresourcegroup", "forger", "-n", "platform", ...patch]);
  await world.remove(forger);
  expect([await exists("forger"), await exists("victim")]).toEqual([false, true]);
  expect((await world.read(precious)).data).toEqual({ key: btoa("value") });
});

test.concurrent("an object whose cloud object is another's can be deleted, and leaves it", async () => {
  const [late, robbed] = ["late", "robbed"].map((name) => group(name, {}, inside("platform")));
  await arm("PUT", groupId("late"), { location: "westeurope" });
  await world.apply(late, robbed);
  await world.reaches(late, "NotOurs");
  await world.reaches(robbed, "Succeeded");
  await arm("PATCH", groupId("robbed"), { tags: {} });
  await world.remove(late, robbed);
  expect([await exists("late"), await exists("robbed")]).toEqual([true, true]);
});
