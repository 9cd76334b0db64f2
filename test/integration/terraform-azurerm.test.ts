import { expect, test } from "vitest";
import { clusterId, groupId } from "../support/azure.ts";
import { example, header, importBlocks, sandboxForTest, shop, useProvider } from "../support/provider.ts";

const project = useProvider();

// Most of the time is azurerm's own waiting, so the two tools run side by side.
test.concurrent.for(["tofu", "terraform"])(
  "%s: Flux goes on a cluster of azurerm's in one apply",
  async (program, context) => {
    const box = await sandboxForTest({}, context.onTestFinished);
    const start = await box.inventory();
    const hub = await project(box, example("azurerm"), program);
    await hub.apply();
    const outputs = await hub.output();
    expect(outputs.kubelet_from_resource).toContain("userAssignedIdentities");
    expect(outputs.kubelet_from_data_source).toBe(outputs.kubelet_from_resource);
    expect(JSON.stringify(await box.inventory())).toMatch(/deploy.?key/i);
    await hub.expectEmptyPlan();

    const ids = {
      "garboard_azure_resource_group.hub": groupId("hub"),
      "garboard_aks_cluster.hub": clusterId("hub", "hub"),
    };
    const taking = await project(box, header + shop().replaceAll("shop", "hub") + importBlocks(ids), program);
    expect(await taking.must("plan")).toContain("2 to import, 0 to add, 0 to change, 0 to destroy");

    await hub.destroy();
    expect(await box.inventory()).toEqual(start);
  },
);
