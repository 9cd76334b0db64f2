import { ProblemError } from "../../common/problem.ts";
import type { Description } from "../../engine/kind.ts";
import type { Context } from "../../engine/session.ts";
import { clusterType } from "../aks/model.ts";
import { type Arm, type ArmResource, armFor } from "../arm/client.ts";
import { hasTags, isNested } from "../generic/spec.ts";
import { assignmentType } from "../grants/assignment.ts";
import { identityType } from "../identity/model.ts";
import { groupIn, sameId, scopeIdSchema, subscriptionIn, typeIn } from "../ids.ts";
import { typeTag } from "../main-object.ts";
import { contents } from "../resources/resource-group.ts";
import { describeTagged, mustExist } from "./description.ts";

export function isGenericId(id: string): boolean {
  const type = typeIn(id);
  const hasOwnKind = [clusterType, identityType, assignmentType].some((own) => sameId(own, type));
  return scopeIdSchema.safeParse(id).success && subscriptionIn(id) !== undefined && type !== "" && !hasOwnKind;
}

/** Azure does not say which of a resource's properties can be written, so the body states only what it is. */
export async function describeResource(id: string, context: Context): Promise<Description> {
  const arm = await armFor(context);
  const type = typeIn(id);
  const apiVersion = (await recordedVersion(arm, id)) ?? (await latestVersion(arm, id, type));
  type Found = ArmResource<unknown> & { sku?: { name?: string }; kind?: string };
  const found = mustExist(await arm.get<Found>({ path: id, apiVersion }), id);
  const { location, sku, kind } = found;
  const tagged = Boolean(location || found.tags);
  return describeTagged(
    "AzureResource",
    { ...found, id },
    {
      type,
      apiVersion,
      parent: {
        id: id
          .split("/")
          .slice(0, isNested(type) ? -2 : -4)
          .join("/"),
      },
      ownedBy: tagged === hasTags({ type }) ? undefined : tagged ? "tags" : "parent",
      location,
      body: sku?.name || kind ? { sku: sku && { name: sku.name }, kind } : undefined,
    },
  );
}

async function recordedVersion(arm: Arm, id: string): Promise<string | undefined> {
  const group = groupIn(id);
  const listed = group ? await contents(arm, group) : [];
  return listed.find((held) => sameId(held.id, id))?.tags?.[typeTag]?.split("@")[1];
}

async function latestVersion(arm: Arm, id: string, type: string): Promise<string> {
  const [namespace, ...names] = type.split("/");
  type Provider = { resourceTypes?: { resourceType: string; apiVersions?: string[] }[] };
  const path = `/subscriptions/${subscriptionIn(id)}/providers/${namespace}`;
  const provider = await arm.get<Provider>({ path, apiVersion: "2021-04-01" });
  const listed = provider?.resourceTypes?.find(({ resourceType }) => sameId(resourceType, names.join("/")));
  const versions = listed?.apiVersions?.toSorted() ?? [];
  const version = versions.findLast((candidate) => /\d$/.test(candidate)) ?? versions.at(-1);
  if (version) return version;
  throw new ProblemError({
    code: "azure-not-offered",
    message: `Azure lists no API version for ${type}.`,
    fix: "Write the AzureResource manifest by hand, then apply it with --adopt.",
  });
}
