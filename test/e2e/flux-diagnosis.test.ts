import { afterAll, beforeAll, expect, test } from "vitest";
import { newCluster, sourcePath } from "../support/bootstraps.ts";
import { clusterManifests, fluxManifest } from "../support/fleet.ts";
import { runOn, withWrites } from "../support/lifecycle.ts";
import { asYaml } from "../support/manifests.ts";
import { startSandbox } from "../support/sandbox.ts";

let box;
beforeAll(async () => {
  box = await startSandbox({ lag: 0, faults: ["git-port-22-blocked", "image-pull-fails"] });
});
afterAll(() => box.stop());

const mirror = { registry: "mirror.acme.example/fluxcd" };

/** Applies until the advice is printed, and gives the first wait that has it. */
async function adviceFor(cluster, spec, advice) {
  const running = box.start(["apply", "-f", "-", "--yes", "--json"], { input: asYaml(cluster.manifest(spec)) });
  await expect.poll(() => running.output.stderr, { timeout: 120_000 }).toContain(advice);
  running.child.kill("SIGINT");
  const events = (await running.finished).stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return events.find(({ fix }) => fix?.includes(advice));
}

test("each fault is shown in the controller's words with its fix, and following the fix mends it", async () => {
  const cluster = await newCluster(box, "stuck");
  const pull = await adviceFor(cluster, {}, "flux.registry");
  expect(pull.cause).toMatch(/ErrImagePull|ImagePullBackOff/);

  const advised = "ssh://git@ssh.github.com:443/acme/fleet.git";
  const egress = await adviceFor(cluster, { flux: mirror }, advised);
  expect(egress.cause).toMatch(/dial tcp .*:22: connect: connection timed out/);

  const ofCluster = await box.garboard(["status", "--json", "--kubeconfig", cluster.kubeconfig]);
  const source = JSON.parse(ofCluster.stdout).objects.find(({ kind }) => kind === "GitRepository");
  expect([ofCluster.code, source.problem]).toMatchObject([
    1,
    { code: "flux-egress", fix: expect.stringContaining(advised) },
  ]);
  expect(await cluster.run("status", { flux: mirror })).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/stuck: Waiting.*timed out.*fix: .*:443/s),
  });

  const mended = { flux: mirror, git: { url: advised } };
  await cluster.must("apply", mended);
  expect((await cluster.api(sourcePath)).spec.url).toBe(advised);
  expect((await cluster.must("status", mended)).stdout).toBe("FluxBootstrap/stuck: Ready\n");
  expect((await box.garboard(["status", "--kubeconfig", cluster.kubeconfig])).code).toBe(0);
});

test("a policy against deploy keys and a protected branch are found together, before the cluster is created", async () => {
  const strict = await startSandbox({ lag: 0, faults: ["deploy-keys-disabled", "protected-branch"] });
  try {
    const apply = (git) =>
      withWrites(strict, () => runOn(strict, "apply", [...clusterManifests, fluxManifest({ git })]));
    const { code, writes, stderr } = await apply({});
    expect([code, writes]).toEqual([1, []]);
    expect(stderr).toMatch(/error\[deploy-keys-disabled\].*GitHubApp or Token/s);
    expect(stderr).toMatch(/error\[git-branch-protected\].*mode: Direct/s);
    for (const url of ["git@gitlab.com:acme/fleet", "git@gitea.acme.example:acme/fleet"]) {
      expect(await apply({ url })).toMatchObject({
        code: 1,
        writes: [],
        stderr: expect.stringContaining("error[git-branch-protected]"),
      });
    }
  } finally {
    await strict.stop();
  }
});
