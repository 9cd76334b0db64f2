import { expect, test } from "vitest";
import { compartmentId, keyId, region } from "../support/oci.ts";
import { startSandbox } from "../support/sandbox.ts";

// Oracle's own clients. They use Node's fetch, which ignores proxy settings, so it is given a dispatcher.
const script = `
  import { setTimeout as sleep } from "node:timers/promises";
  import { ProxyAgent, setGlobalDispatcher } from "undici";
  import common from "oci-common";
  import engine from "oci-containerengine";
  import core from "oci-core";
  import iam from "oci-identity";
  import kms from "oci-keymanagement";
  // Node 20's fetch adds its own content-length to the one that the SDK signed, and undici 7 refuses "2, 2".
  const oneLength = (dispatch) => (options, handler) => {
    for (const [name, value] of Object.entries(options.headers)) {
      if (/^content-length$/i.test(name)) options.headers[name] = value.split(",")[0];
    }
    return dispatch(options, handler);
  };
  setGlobalDispatcher(new ProxyAgent(process.env.HTTPS_PROXY).compose(oneLength));

  const compartmentId = "${compartmentId}";
  const apiKey = new common.ConfigFileAuthenticationDetailsProvider();
  const session = new common.SessionAuthDetailProvider(process.env.OCI_CONFIG_FILE, "SESSION");
  const client = (Client, regionId = "${region}", authenticationDetailsProvider = apiKey) =>
    Object.assign(new Client({ authenticationDetailsProvider }), { regionId });
  const network = client(core.VirtualNetworkClient);
  const oke = client(engine.ContainerEngineClient);
  const all = async (records, items = []) => {
    for await (const item of records) items.push(item);
    return items;
  };
  async function create(type, details) {
    const field = type[0].toLowerCase() + type.slice(1);
    const made = await network["create" + type]({ ["create" + type + "Details"]: { compartmentId, ...details } });
    for (;; await sleep(20)) {
      const read = await network["get" + type]({ [type === "RouteTable" ? "rtId" : field + "Id"]: made[field].id });
      if (read[field].lifecycleState === "AVAILABLE") return read[field];
    }
  }
  async function finished({ opcWorkRequestId: workRequestId }, type) {
    for (;; await sleep(50)) {
      const { status, timeFinished, resources } = (await oke.getWorkRequest({ workRequestId })).workRequest;
      if (status === "SUCCEEDED") return resources.find(({ entityType }) => entityType === type).identifier;
      if (timeFinished) throw new Error(JSON.stringify(await oke.listWorkRequestErrors({ compartmentId, workRequestId })));
    }
  }

  await session.refreshSessionToken();
  const reader = client(iam.IdentityClient, "${region}", session);
  const subscriptions = (await reader.listRegionSubscriptions({ tenancyId: apiKey.getTenantId() })).items;
  const [domain] = (await reader.listAvailabilityDomains({ compartmentId })).items;
  const [vault] = (await client(kms.KmsVaultClient).listVaults({ compartmentId })).items;
  const keys = new kms.KmsManagementClient({ authenticationDetailsProvider: apiKey });
  keys.endpoint = vault.managementEndpoint;
  const { key } = await keys.getKey({ keyId: "${keyId}" });
  const home = subscriptions.find(({ isHomeRegion }) => isHomeRegion).regionName;
  const statements = ["Allow any-user to use keys in compartment platform where request.principal.type = 'cluster'"];
  await client(iam.IdentityClient, home).createPolicy({ createPolicyDetails: { compartmentId, name: "keys", description: "Keys", statements } });

  const vcn = await create("Vcn", { cidrBlocks: ["10.0.0.0/16"], dnsLabel: "sdk" });
  const vcnId = vcn.id;
  const nat = await create("NatGateway", { vcnId });
  const routes = await create("RouteTable", { vcnId, routeRules: [{ destination: "0.0.0.0/0", networkEntityId: nat.id }] });
  const subnet = await create("Subnet", { vcnId, cidrBlock: "10.0.1.0/24", routeTableId: routes.id, dnsLabel: "all" });
  const { id: networkSecurityGroupId } = await create("NetworkSecurityGroup", { vcnId });
  const securityRules = [22, 80, 443, 6443, 10250, 12250].map((port) => ({
    direction: "INGRESS", protocol: "6", source: "10.0.0.0/16", sourceType: "CIDR_BLOCK",
    tcpOptions: { destinationPortRange: { min: port, max: port } },
  }));
  await network.addNetworkSecurityGroupSecurityRules({ networkSecurityGroupId, addNetworkSecurityGroupSecurityRulesDetails: { securityRules } });
  const rules = await all(network.listNetworkSecurityGroupSecurityRulesRecordIterator({ networkSecurityGroupId }));

  const endpointConfig = { subnetId: subnet.id, nsgIds: [networkSecurityGroupId], isPublicIpEnabled: true };
  const createClusterDetails = { compartmentId, vcnId, name: "sdk", kubernetesVersion: "v1.36.1", kmsKeyId: key.id, endpointConfig };
  const clusterId = await finished(await oke.createCluster({ createClusterDetails }), "cluster");
  const { sources } = (await oke.getNodePoolOptions({ nodePoolOptionId: clusterId, nodePoolOsArch: "AARCH64", nodePoolK8sVersion: "v1.36.1" })).nodePoolOptions;
  const createNodePoolDetails = {
    compartmentId, clusterId, name: "arm", nodeShape: "VM.Standard.A1.Flex", nodeShapeConfig: { ocpus: 1 },
    nodeSourceDetails: { sourceType: "IMAGE", imageId: sources[0].imageId },
    nodeConfigDetails: { size: 1, placementConfigs: [{ availabilityDomain: domain.name, subnetId: subnet.id }] },
  };
  const nodePoolId = await finished(await oke.createNodePool({ createNodePoolDetails }), "nodepool");
  const { nodePool } = await oke.getNodePool({ nodePoolId });
  const { cluster } = await oke.getCluster({ clusterId });
  const kubeconfig = await new Response((await oke.createKubeconfig({ clusterId })).value).text();
  await finished(await oke.deleteCluster({ clusterId }), "cluster");
  const left = await all(oke.listClustersRecordIterator({ compartmentId, lifecycleState: ["CREATING", "ACTIVE"] }));
  console.log(JSON.stringify({ key, vcn, subnet, rules, cluster, nodePool, kubeconfig, left }));
  // The clients' circuit breakers keep timers running.
  process.exit();`;

test("Oracle's SDK creates and reads a network and a cluster", async ({ onTestFinished }) => {
  const box = await startSandbox({ lag: 0 });
  onTestFinished(() => box.stop());
  const { code, stdout, stderr } = await box.run(process.execPath, ["--input-type=module", "-e", script]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  const seen = JSON.parse(stdout);
  expect(seen).toMatchObject({
    key: { lifecycleState: "ENABLED", compartmentId },
    vcn: { cidrBlock: "10.0.0.0/16", vcnDomainName: "sdk.oraclevcn.com" },
    subnet: { securityListIds: [seen.vcn.defaultSecurityListId], subnetDomainName: "all.sdk.oraclevcn.com" },
    cluster: { lifecycleState: "ACTIVE", kmsKeyId: keyId, type: "BASIC_CLUSTER" },
    nodePool: { nodeShapeConfig: { ocpus: 1, memoryInGBs: 6 }, nodes: [{ lifecycleState: "ACTIVE" }] },
    kubeconfig: expect.stringContaining(`server: https://${seen.cluster.endpoints.publicEndpoint}`),
    left: [],
  });
  expect(seen.rules.map(({ tcpOptions }) => tcpOptions.destinationPortRange.min)).toEqual([
    22, 80, 443, 6443, 10250, 12250,
  ]);
});
