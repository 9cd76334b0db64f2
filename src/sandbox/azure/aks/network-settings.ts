import { keptFields } from "./errors.ts";
import type { ClusterBody, ClusterProperties } from "./model.ts";

type Network = ClusterProperties["networkProfile"];

const fixed = ["serviceCidr", "dnsServiceIP", "podCidr", "loadBalancerSku"];

export function settledNetwork(requested: ClusterBody["properties"]["networkProfile"] = {}, old?: Network): Network {
  if (old) {
    const kept = keptFields(fixed, old, requested, "networkProfile.");
    return { ...old, ...requested, ...kept, loadBalancerProfile: old.loadBalancerProfile };
  }
  const { networkPlugin, serviceCidr = "10.0.0.0/16" } = requested;
  const networkPluginMode = networkPlugin ? requested.networkPluginMode : "overlay";
  const podsHaveOwnRange = networkPluginMode === "overlay" || networkPlugin === "kubenet";
  const podCidr = requested.podCidr ?? (podsHaveOwnRange ? "10.244.0.0/16" : undefined);
  return {
    networkPlugin: "azure",
    networkPluginMode,
    networkPolicy: "none",
    networkDataplane: "azure",
    loadBalancerSku: "standard",
    dnsServiceIP: "10.0.0.10",
    outboundType: "loadBalancer",
    ipFamilies: ["IPv4"],
    ...requested,
    loadBalancerProfile: { managedOutboundIPs: { count: 1 }, backendPoolType: "nodeIPConfiguration" },
    podCidr,
    podCidrs: podCidr && [podCidr],
    serviceCidr,
    serviceCidrs: [serviceCidr],
  };
}
