import { type Check, failed } from "../../engine/check.ts";
import { diffFields } from "../../engine/diff.ts";
import { absent, type Proposal, type ResourceType } from "../../engine/resource-type.ts";
import type { Context } from "../../engine/session.ts";
import { diffTags, ownershipByTags } from "../../engine/tags.ts";
import { ifKnown, notKnown, type Planned } from "../../engine/value.ts";
import { type ClusterDesired, clusterBody, otherSubscriptions } from "../aks/cluster-body.ts";
import { grantSubscriptions } from "../aks/grant-subscriptions.ts";
import { aksApi, type Cluster, clusterType, getCluster, repairField, unchangedSince } from "../aks/model.ts";
import { type ClusterProvided, clusterOutputs } from "../aks/outputs.ts";
import { checkUpgrade, checkVersionOffered, versionAsAsked } from "../aks/versions.ts";
import { armFor } from "../arm/client.ts";
import { activity, awaitActivity, operate } from "../arm/operations.ts";
import { checkAction } from "../arm/permissions.ts";
import { placeOf } from "../arm/place.ts";
import { groupIn, nameIn } from "../ids.ts";
import { checkLocation } from "./location.ts";

const longestNodeGroup = 80;

interface Address {
  readonly id: string;
}

type Outputs = ClusterProvided & { readonly grantSubscriptions: readonly string[] };

/** The control plane. Its pools are sent with the create, and are resources of their own after that. */
export const aksCluster: ResourceType<Address, ClusterDesired, Cluster, Outputs> = {
  name: "azure/aks-cluster",

  async observe({ id }, context) {
    const cluster = await getCluster(await armFor(context), id);
    if (!cluster) return absent;
    const pending = activity(cluster.properties.provisioningState);
    return { ...ownershipByTags(cluster.tags, context.marker), id: cluster.id.toLowerCase(), state: cluster, pending };
  },

  diff({ address, desired, current }, { marker }) {
    const { location, kubernetesVersion } = desired;
    const nodeResourceGroup = ifKnown(desired.nodeResourceGroup)?.toLowerCase();
    const subscriptions = wantedSubscriptions(address, desired, current);
    const seen = current && {
      location: current.location,
      kubernetesVersion: versionAsAsked(runningVersion(current), kubernetesVersion),
      nodeResourceGroup: current.properties.nodeResourceGroup?.toLowerCase(),
      grantSubscriptions: grantSubscriptions(current.tags),
    };
    const wanted = { location, kubernetesVersion, nodeResourceGroup, grantSubscriptions: current && subscriptions };
    return [
      ...diffFields(wanted, seen, ["location", "nodeResourceGroup"]),
      ...diffFields(
        { workloadIdentity: desired.workloadIdentity },
        current && { workloadIdentity: current.properties.securityProfile?.workloadIdentity?.enabled ?? false },
      ).map((change) => ({ ...change, because: ifKnown(desired.askers)?.join(" and ") || undefined })),
      ...diffTags(desired.tags, current && (current.tags ?? {}), marker),
      ...repairField(current?.properties.provisioningState),
    ];
  },

  outputs: (cluster) => ({ ...clusterOutputs(cluster), grantSubscriptions: grantSubscriptions(cluster.tags) }),

  async forecast({ address, desired, current }) {
    const grantSubscriptions = wantedSubscriptions(address, desired, current);
    const issuer = current?.properties.oidcIssuerProfile?.issuerURL ?? notKnown;
    const federated =
      desired.workloadIdentity === undefined
        ? {}
        : desired.workloadIdentity
          ? ({ workloadIssuer: issuer, oidcIssuerUrl: issuer } as const)
          : { workloadIssuer: null };
    if (current) return { kubernetesVersion: notKnown, grantSubscriptions, ...federated };
    const id = ifKnown(address.id);
    const nodeResourceGroup = nodeGroupName(address, desired) ?? notKnown;
    return {
      ...federated,
      id: address.id,
      name: id ? nameIn(id) : notKnown,
      location: desired.location,
      nodeResourceGroup,
      grantSubscriptions,
    };
  },

  async check(proposal, context) {
    const id = ifKnown(proposal.address.id);
    const scope = proposal.current ? id : id && groupIn(id);
    const checks = [checkAction(context, clusterType, proposal.action, scope), checkOffer(proposal, context)];
    return [...(await Promise.all(checks)).flat(), ...checkNodeGroupName(proposal)];
  },

  async converge({ address: { id }, desired, current }, context) {
    const busy = activity(current?.properties.provisioningState);
    if (busy) return awaitActivity("the cluster", busy);
    const options = { body: clusterBody(id, desired, current, context.marker), headers: unchangedSince(current) };
    const write = (await armFor(context)).send("PUT", { path: id, apiVersion: aksApi }, options);
    return operate(current ? "update the cluster" : "create the cluster", write);
  },

  async remove({ id }, current, context) {
    if (current.properties.provisioningState === "Deleting") return awaitActivity("the cluster", "Deleting");
    return operate("delete the cluster", (await armFor(context)).send("DELETE", { path: id, apiVersion: aksApi }));
  },

  queue: ({ id }) => id.toLowerCase(),
  place: ({ id }, context) => placeOf(id, context),
};

const runningVersion = ({ properties }: Cluster) => properties.currentKubernetesVersion ?? properties.kubernetesVersion;

function wantedSubscriptions({ id }: Planned<Address>, desired: Planned<ClusterDesired>, current: Cluster | undefined) {
  return grantSubscriptions(current?.tags, otherSubscriptions(ifKnown(id) ?? "", ifKnown(desired.subscriptions) ?? []));
}

function nodeGroupName(address: Planned<Address>, desired: Planned<ClusterDesired>): string | undefined {
  const id = ifKnown(address.id);
  const location = ifKnown(desired.location);
  return (
    ifKnown(desired.nodeResourceGroup) ??
    (id && location && `MC_${nameIn(groupIn(id) ?? "")}_${nameIn(id)}_${location}`)
  );
}

function checkNodeGroupName({ action, address, desired }: Proposal<Address, ClusterDesired, Cluster>): Check[] {
  const name = nodeGroupName(address, desired) ?? "";
  if (action !== "create" || name.length <= longestNodeGroup) return [];
  const message = `The node resource group would be ${name}, and AKS allows ${longestNodeGroup} characters.`;
  return [failed("node resource group", { code: "invalid-value", message, fix: "Set spec.nodeResourceGroup." })];
}

async function checkOffer(proposal: Proposal<Address, ClusterDesired, Cluster>, context: Context): Promise<Check[]> {
  const { address, desired, current, fields, action } = proposal;
  const [id, location, version] = [ifKnown(address.id), ifKnown(desired.location), ifKnown(desired.kubernetesVersion)];
  if (!id || !location) return [];
  const arm = await armFor(context);
  const region = action === "create" ? await checkLocation(arm, location) : [];
  const versionChanges = version && fields.some(({ field }) => field === "kubernetesVersion");
  if (!versionChanges || region.some(({ status }) => status === "failed")) return region;
  const longTerm = current?.properties.supportPlan === "AKSLongTermSupport";
  const step = current ? [checkUpgrade(runningVersion(current) ?? version, version, longTerm)] : [];
  return [...region, ...step, ...(await checkVersionOffered(arm, id, location, version))];
}
