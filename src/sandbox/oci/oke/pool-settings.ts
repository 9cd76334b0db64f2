import { z } from "zod";
import type { Call } from "../api/call.ts";
import { invalid, missing } from "../api/errors.ts";
import { checkTags, tagFields } from "../api/tags.ts";
import { sibling } from "../network/common.ts";
import { checkAvailabilityDomain } from "../network/subnets.ts";
import { cniOf, cniTypes, groupIds, okeName } from "./cluster-settings.ts";
import { enabledKey } from "./keys.ts";
import { machineOf } from "./machine.ts";
import type { Cluster } from "./model.ts";
import { checkOffered, isNewer } from "./versions.ts";

const placement = z.looseObject({
  availabilityDomain: z.string(),
  subnetId: z.string(),
  faultDomains: z.array(z.string().regex(/^FAULT-DOMAIN-[123]$/)).optional(),
});

const nodeConfig = z.object({
  size: z.int().min(0).max(1000),
  placementConfigs: z.array(placement).min(1),
  nsgIds: groupIds.optional(),
  kmsKeyId: z.string().optional(),
  isPvEncryptionInTransitEnabled: z.boolean().optional(),
  nodePoolPodNetworkOptionDetails: z
    .object({
      cniType: z.enum(cniTypes),
      maxPodsPerNode: z.int().min(1).max(110).optional(),
      podSubnetIds: z.array(z.string()).optional(),
      podNsgIds: groupIds.optional(),
    })
    .optional(),
  ...tagFields,
});

const upToAnHour = z.string().refine((text) => {
  const [, hours = 0, minutes = 0, seconds = 0] = /^PT(?=\d)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?$/.exec(text) ?? [0, 2];
  return Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds) <= 3600;
}, "use an ISO 8601 duration from PT0M to PT60M");

const required = z.object({
  name: okeName,
  nodeShape: z.string(),
  nodeSourceDetails: z.object({
    sourceType: z.literal("IMAGE"),
    imageId: z.string(),
    bootVolumeSizeInGBs: z.int().min(50).max(32768).optional(),
  }),
});
const optional = z
  .object({
    kubernetesVersion: z.string(),
    nodeShapeConfig: z.object({ ocpus: z.number().optional(), memoryInGBs: z.number().optional() }),
    nodeMetadata: z.record(z.string(), z.string()),
    initialNodeLabels: z.array(z.object({ key: z.string().min(1), value: z.string() })),
    sshPublicKey: z.string(),
    nodeEvictionNodePoolSettings: z.looseObject({ evictionGraceDuration: upToAnHour.optional() }),
    nodePoolCyclingDetails: z.looseObject({ isNodeCyclingEnabled: z.boolean().optional() }),
  })
  .partial();

export const poolDetails = required.extend({ ...optional.shape, clusterId: z.string(), nodeConfigDetails: nodeConfig });
export const poolChanges = required.extend({ ...optional.shape, nodeConfigDetails: nodeConfig.partial() }).partial();

export type PoolRequest = z.output<typeof poolDetails>;
export type PoolSettings = ReturnType<typeof poolSettings>;

/** Checks a whole pool, new or merged with an update, and fills in what the service would. */
export function poolSettings(call: Call, cluster: Cluster, given: PoolRequest) {
  const { kubernetesVersion = cluster.kubernetesVersion, nodeConfigDetails: config } = given;
  checkOffered(kubernetesVersion);
  if (isNewer(kubernetesVersion, cluster.kubernetesVersion)) {
    throw invalid(
      `Invalid kubernetesVersion: ${kubernetesVersion} is newer than the cluster's ${cluster.kubernetesVersion}.`,
    );
  }
  if (given.nodePoolCyclingDetails?.isNodeCyclingEnabled && cluster.type !== "ENHANCED_CLUSTER") {
    throw invalid("Node cycling needs an enhanced cluster.");
  }
  const userData = given.nodeMetadata?.user_data;
  if (userData && !z.base64().safeParse(userData).success)
    throw invalid("Invalid nodeMetadata: user_data must be base64.");
  checkPlacement(call, cluster, config);
  checkTags(config);
  if (config.kmsKeyId) enabledKey(call, config.kmsKeyId);
  const { vnics, ...machine } = machineOf(call.store.region, given, kubernetesVersion);
  return {
    nodeMetadata: {},
    initialNodeLabels: [],
    ...given,
    ...machine,
    kubernetesVersion,
    subnetIds: [...new Set(config.placementConfigs.map(({ subnetId }) => subnetId))],
    nodeEvictionNodePoolSettings: {
      evictionGraceDuration: "PT60M",
      isForceDeleteAfterGraceDuration: false,
      ...given.nodeEvictionNodePoolSettings,
    },
    nodeConfigDetails: {
      ...config,
      nsgIds: config.nsgIds ?? [],
      nodePoolPodNetworkOptionDetails: podNetwork(call, cluster, config, vnics),
    },
  };
}

function checkPlacement(call: Call, { vcnId, options }: Cluster, config: PoolRequest["nodeConfigDetails"]): void {
  for (const id of config.nsgIds ?? []) sibling(call, "networksecuritygroup", id, vcnId);
  for (const { availabilityDomain, subnetId } of config.placementConfigs) {
    checkAvailabilityDomain(call, availabilityDomain);
    const subnet = sibling(call, "subnet", subnetId, vcnId);
    if ((subnet.availabilityDomain ?? availabilityDomain) !== availabilityDomain) {
      throw invalid(`The subnet ${subnetId} is not in ${availabilityDomain}.`);
    }
    if (options.serviceLbSubnetIds.includes(subnetId))
      throw invalid("The service subnets cannot be used by node pools.");
  }
}

function podNetwork(call: Call, cluster: Cluster, config: PoolRequest["nodeConfigDetails"], vnics: number) {
  const given = config.nodePoolPodNetworkOptionDetails ?? { cniType: "FLANNEL_OVERLAY" };
  const { cniType, maxPodsPerNode = 31, podSubnetIds = [], podNsgIds = [] } = given;
  if (cniType !== cniOf(cluster))
    throw invalid(`Invalid cniType: the cluster uses ${cniOf(cluster)}, and the pool ${cniType}.`);
  if (cniType === "FLANNEL_OVERLAY") return { cniType };
  if (podSubnetIds.length === 0) throw missing("nodeConfigDetails.nodePoolPodNetworkOptionDetails.podSubnetIds");
  for (const id of podSubnetIds) sibling(call, "subnet", id, cluster.vcnId);
  for (const id of podNsgIds) sibling(call, "networksecuritygroup", id, cluster.vcnId);
  const most = (vnics - 1) * 31;
  if (maxPodsPerNode > most) throw invalid(`Invalid maxPodsPerNode: this shape allows at most ${most}.`);
  return { cniType, maxPodsPerNode, podSubnetIds, podNsgIds };
}
