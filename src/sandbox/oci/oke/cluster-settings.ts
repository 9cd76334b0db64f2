import { z } from "zod";
import type { Call } from "../api/call.ts";
import { invalid } from "../api/errors.ts";
import { orNull } from "../api/fields.ts";
import { overlaps } from "../network/cidr.ts";
import { sibling } from "../network/common.ts";
import { checkOffered } from "./versions.ts";

export const cniTypes = ["OCI_VCN_IP_NATIVE", "FLANNEL_OVERLAY"] as const;
export const okeName = z.string().min(1).max(255);
export const groupIds = z.array(z.string()).max(5);
const kept = z.record(z.string(), z.unknown());
const clusterType = z.enum(["BASIC_CLUSTER", "ENHANCED_CLUSTER"]);

const changeableOptions = z.object({
  admissionControllerOptions: kept.optional(),
  persistentVolumeConfig: kept.optional(),
  serviceLbConfig: kept.optional(),
  openIdConnectTokenAuthenticationConfig: kept.optional(),
  openIdConnectDiscovery: z.object({ isOpenIdConnectDiscoveryEnabled: z.boolean().default(false) }).optional(),
});

const details = z.object({
  name: okeName,
  vcnId: z.string(),
  kubernetesVersion: z.string(),
  type: clusterType.default("BASIC_CLUSTER"),
  kmsKeyId: orNull(z.string()),
  endpointConfig: z.object({
    subnetId: z.string(),
    nsgIds: groupIds.default([]),
    isPublicIpEnabled: z.boolean().default(false),
  }),
  clusterPodNetworkOptions: z
    .array(z.object({ cniType: z.enum(cniTypes) }))
    .length(1)
    .default([{ cniType: "FLANNEL_OVERLAY" }]),
  imagePolicyConfig: kept.default({ isPolicyEnabled: false, keyDetails: [] }),
  options: changeableOptions
    .extend({
      serviceLbSubnetIds: z.array(z.string()).max(2).default([]),
      ipFamilies: z.array(z.literal("IPv4")).default(["IPv4"]),
      kubernetesNetworkConfig: z
        .object({ podsCidr: z.string().default("10.244.0.0/16"), servicesCidr: z.string().default("10.96.0.0/16") })
        .prefault({}),
      addOns: kept.default({ isKubernetesDashboardEnabled: false, isTillerEnabled: false }),
    })
    .prefault({}),
});

export const clusterChanges = z
  .object({
    name: okeName,
    kubernetesVersion: z.string(),
    type: clusterType,
    imagePolicyConfig: kept,
    options: changeableOptions,
  })
  .partial();
export const endpointChanges = z.object({ nsgIds: groupIds, isPublicIpEnabled: z.boolean() }).partial();

export type ClusterSettings = z.output<typeof details>;

export const cniOf = (cluster: ClusterSettings) => cluster.clusterPodNetworkOptions[0]?.cniType;

export function clusterSettings(call: Call): ClusterSettings {
  const settings = call.parse(details);
  const { vcnId, options } = settings;
  checkOffered(settings.kubernetesVersion);
  const vcn = call.related("vcn", vcnId);
  checkEndpoint(call, vcnId, settings.endpointConfig);
  for (const id of options.serviceLbSubnetIds) sibling(call, "subnet", id, vcnId);
  const { podsCidr, servicesCidr } = options.kubernetesNetworkConfig;
  const podBlocks = cniOf(settings) === "FLANNEL_OVERLAY" ? [podsCidr] : [];
  if ([...vcn.cidrBlocks, ...podBlocks].some((block) => overlaps(block, servicesCidr))) {
    throw invalid(`Invalid servicesCidr: ${servicesCidr} overlaps the VCN or the pods' block.`);
  }
  if (podBlocks.length > 0 && vcn.cidrBlocks.some((block) => overlaps(block, podsCidr))) {
    throw invalid(`Invalid podsCidr: ${podsCidr} overlaps the VCN.`);
  }
  checkDiscovery(settings);
  return settings;
}

export function checkEndpoint(call: Call, vcnId: string, endpoint: ClusterSettings["endpointConfig"]): void {
  const subnet = sibling(call, "subnet", endpoint.subnetId, vcnId);
  if (subnet.availabilityDomain) throw invalid("Invalid endpointConfig.subnetId: the subnet must be regional.");
  if (endpoint.isPublicIpEnabled && subnet.prohibitPublicIpOnVnic) {
    throw invalid("Invalid endpointConfig.isPublicIpEnabled: a private subnet cannot have a public endpoint.");
  }
  for (const id of endpoint.nsgIds) sibling(call, "networksecuritygroup", id, vcnId);
}

export const hasDiscovery = ({ options }: ClusterSettings) =>
  options.openIdConnectDiscovery?.isOpenIdConnectDiscoveryEnabled;

export function checkDiscovery(settings: ClusterSettings): void {
  if (hasDiscovery(settings) && (settings.type !== "ENHANCED_CLUSTER" || cniOf(settings) !== "OCI_VCN_IP_NATIVE")) {
    throw invalid("OpenID Connect discovery needs an enhanced cluster with VCN-native pod networking.");
  }
}
