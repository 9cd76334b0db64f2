import { afterAll, beforeAll, expect, test } from "vitest";
import { newCluster, secretsPath } from "../support/bootstraps.ts";
import { withWrites } from "../support/lifecycle.ts";
import { otherDoor } from "../support/run-as.ts";
import { startSandbox } from "../support/sandbox.ts";

let box;
beforeAll(async () => {
  box = await startSandbox({ lag: 0 });
});
afterAll(() => box.stop());

const spec = (auth = {}) => ({
  git: { url: "https://gitlab.com/acme/fleet", auth: { method: "DeployToken", ...auth } },
});
async function api(path = "", method = "GET", body = undefined) {
  const url = `https://gitlab.com/api/v4/projects/acme%2Ffleet/deploy_tokens${path}`;
  const response = await box.fetch(url, {
    method,
    headers: { "private-token": box.env.GITLAB_TOKEN },
    body: JSON.stringify(body),
  });
  return response.status === 204 ? undefined : response.json();
}

/** The project has one token, and it is the cluster's. */
async function onlyToken(cluster) {
  const tokens = await api();
  expect(tokens).toMatchObject([{ username: (await cluster.secret()).username, scopes: ["read_repository"] }]);
  return tokens[0];
}

test("a deploy token is made, rests, is restored and rotated, and goes with the method", async () => {
  const cluster = await newCluster(box, "token");
  const { stdout, stderr } = await cluster.must("apply", spec(), [], "--verbose");
  const first = await onlyToken(cluster);
  expect(stdout + stderr + JSON.stringify(await box.log())).not.toContain((await cluster.secret()).password);
  await cluster.must("plan", spec(), [], "--detailed-exitcode");

  // As after a run that was killed between making a token and storing it.
  await api("", "POST", { name: first.name, scopes: ["read_repository"] });
  await api(`/${first.id}`, "DELETE");
  await cluster.must("apply", spec());
  await onlyToken(cluster);

  const { writes } = await withWrites(box, () => cluster.must("apply", spec({ rotation: "2" })));
  const steps = writes.map(({ method, path }) => `${method} ${/deploy_tokens|secrets|gitrepositories\//.exec(path)}`);
  expect(steps.filter((step) => !step.endsWith("null"))).toEqual([
    "POST deploy_tokens",
    "PATCH secrets",
    "PATCH gitrepositories/",
    "DELETE deploy_tokens",
  ]);

  // As after a run that was killed between storing one method's credential and dropping the other's.
  async function keysAfterLeftover(auth, leftover) {
    await cluster.api(`${secretsPath}/flux-system`, { data: { [leftover]: btoa("left over") } });
    await cluster.must("apply", spec(auth));
    return Object.keys(await cluster.secret()).sort();
  }
  expect(await keysAfterLeftover({}, "bearerToken")).toEqual(["password", "username"]);
  await cluster.must("apply", spec({ method: "DeployKey" }));
  expect(await keysAfterLeftover({ method: "DeployKey" }, "password")).toEqual([
    "identity",
    "identity.pub",
    "known_hosts",
  ]);
  expect(await api()).toEqual([]);
});

test("racing applies and a handover each leave one token, and destroy leaves none", async () => {
  const cluster = await newCluster(box, "raced");
  for (const auth of [{}, { rotation: "2" }]) {
    await Promise.all([1, 2].map(() => cluster.must("apply", spec(auth))));
    await onlyToken(cluster);
  }
  const applyAs = await otherDoor(box);
  expect(await applyAs({ manager: "terraform", localAccess: true, adopt: true }, cluster.manifest(spec()))).toEqual([]);
  expect((await onlyToken(cluster)).name).toContain(" terraform]");
  await cluster.must("apply", spec(), [], "--adopt");
  await cluster.must("destroy", spec());
  expect(await api()).toEqual([]);
});
