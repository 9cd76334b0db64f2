import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { expectRestAndDestroy, runOn, succeeded, withWrites } from "../support/lifecycle.ts";
import { compartmentId, iaas, identity, oke } from "../support/oci.ts";
import { example, network, okeCluster, startOci } from "../support/oke.ts";

async function inSandbox(options, work) {
  const box = await startOci(options);
  await work(box, await box.inventory()).finally(box.stop);
}

describe.concurrent("OKE", () => {
  test("reaches a synced cluster on its own key in one apply, while IAM lags", () =>
    inSandbox({ lag: 10 }, async (box, start) => {
      const file = "examples/oke-own-key.yaml";
      const { stderr, writes } = await withWrites(box, () => succeeded(box.garboard(["apply", "-f", file, "--yes"])));
      expect(stderr).toContain("sync of main: ready");
      const policyWrites = writes.filter(({ path }) => path.endsWith("/policies"));
      expect(policyWrites.map(({ host, status }) => `${host} ${status}`)).toEqual(
        Array(3).fill(`${new URL(identity).host} 200`),
      );
      const subnets = await box.live(`${iaas}/subnets`);
      expect(
        Object.fromEntries(subnets.map((one) => [one.displayName, [one.cidrBlock, !one.prohibitPublicIpOnVnic]])),
      ).toEqual({
        "shard-control-plane": ["10.0.0.0/25", true],
        "shard-internal-lb": ["10.0.32.0/19", false],
        "shard-pods": ["10.0.64.0/18", false],
        "shard-public-lb": ["10.0.128.0/19", true],
        "shard-workers": ["10.0.192.0/18", false],
      });
      expect((await box.inventory()).filter(({ type }) => type === "oci/securityrule")).toHaveLength(55);
      const [cluster] = await box.live(`${oke}/clusters`);
      // The empty plan below then shows that these are not drift.
      expect(cluster.definedTags["Oracle-Tags"]).toHaveProperty("CreatedBy");

      const config = parse((await succeeded(box.garboard(["kubeconfig", "-f", file, "OkeCluster/api"]))).stdout);
      const { command, args } = config.users[0].user.exec;
      expect(args).toEqual(["kubeconfig", "--exec-credential", "OkeCluster", "--id", cluster.id]);
      const { token } = JSON.parse((await succeeded(box.run(command, args))).stdout).status;
      expect(await box.kubeStatus(config, "/api/v1/namespaces/flux-system", token)).toBe(200);
      expect(await box.kubeStatus(config, "/api/v1/namespaces/flux-system", "wrong")).toBe(401);
      await expectRestAndDestroy(box, file, start);
    }));

  test("applies as two runs with no conflict, and the second goes without harm to the first", () =>
    inSandbox({ lag: 10 }, async (box, start) => {
      const [first, second] = ["examples/oke-split/1-network.yaml", "examples/oke-split/2-cluster.yaml"];
      await succeeded(box.garboard(["apply", "-f", first, "--yes"]));
      const between = await box.inventory();
      const { stderr } = await succeeded(box.garboard(["apply", "-f", second, "--yes"]));
      expect(stderr).toMatch(/waiting for policy garboard-api-\w+-key-\S+ to take effect/);
      expect((await box.log()).filter(({ status }) => status === 409).map(({ path }) => path)).toEqual([]);
      const early = await withWrites(box, () => box.garboard(["destroy", "-f", first, "--yes"]));
      expect([early.code, early.writes]).toEqual([1, []]);
      expect(early.stderr).toMatch(/Cluster api .* uses this network/);
      await expectRestAndDestroy(box, second, between);
      await expectRestAndDestroy(box, first, start);
    }));

  test("says that there is no capacity, resumes on the same pool, and names a load balancer that is left", () =>
    inSandbox({ faults: ["no-capacity"] }, async (box, start) => {
      const documents = example("oke-own-key.yaml").slice(0, 2);
      const failed = await runOn(box, "apply", documents);
      expect(failed.code).toBe(1);
      expect(failed.stderr).toMatch(/oci-no-capacity.*pool arm: Oracle has no free hosts of that shape/);
      const [{ id }] = await box.live(`${oke}/nodePools`);
      await box.apply(documents);
      expect(await box.live(`${oke}/nodePools`)).toMatchObject([{ id, lifecycleState: "ACTIVE" }]);

      const subnet = (await box.live(`${iaas}/subnets`)).find(({ displayName }) => displayName === "shard-internal-lb");
      const balancers = `${iaas.replace("20160918", "20170115")}/loadBalancers`;
      await box.oci.must("POST", balancers, {
        compartmentId,
        displayName: "ingress",
        shapeName: "flexible",
        isPrivate: true,
        subnetIds: [subnet.id],
      });
      const [balancer] = await box.live(balancers);
      const blocked = await withWrites(box, () => runOn(box, "destroy", documents));
      expect([blocked.code, blocked.writes]).toEqual([1, []]);
      expect(blocked.stderr).toContain(
        `Load balancer ingress (${balancer.id}) blocks the removal of subnet shard-internal-lb`,
      );
      await box.oci.settled(`${balancers}/${balancer.id}`);
      await box.oci.must("DELETE", `${balancers}/${balancer.id}`);
      await succeeded(runOn(box, "destroy", documents));
      expect(await box.inventory()).toEqual(start);
    }));

  test("makes nothing twice when answers are lost, runs are killed or race, and creates again after a destroy", () =>
    inSandbox({ faults: ["lost-responses"] }, async (box, start) => {
      const documents = [network("edge"), okeCluster("edge")];
      const file = box.file("edge.json", documents.map((document) => JSON.stringify(document)).join("\n---\n"));
      const count = async () => (await box.inventory()).length - start.length;
      for (const cue of ["gateway edge-nat: creating", "subnet edge-workers: creating", "waiting for OKE to create"]) {
        const { child, output, finished } = box.start(["apply", "-f", file, "--yes"]);
        child.stderr.on("data", () => output.stderr.includes(cue) && child.kill("SIGKILL"));
        await finished;
      }
      await box.apply(documents);
      const once = await count();
      await succeeded(runOn(box, "destroy", documents));
      await Promise.all([box.apply(documents), box.apply(documents)]);
      expect(await count()).toBe(once);
      await expectRestAndDestroy(box, file, start);
    }));
});
