import type { Discovered, Territory } from "../../engine/kind.ts";
import { markerInText } from "../../engine/marker.ts";
import type { Reference } from "../../engine/reference.ts";
import type { Tags } from "../../engine/tags.ts";

import { type Arm, armFor } from "../arm/client.ts";
import { grantMarker, listAssignments } from "../grants/assignment.ts";
import { groupIn, subscriptionIn } from "../ids.ts";
import { mainMarker } from "../main-object.ts";
import { mustExist } from "./description.ts";

interface Listed {
  readonly id: string;
  readonly tags?: Tags | null;
  readonly managedBy?: string | null;
}

/** The subscription that a manifest's object is in: the one that its reference names, else the credential's. */
export function territoryOf(place?: Reference): Territory {
  const named = subscriptionIn(place?.id ?? "");
  return {
    key: `azure subscription ${named ?? "of the credential"}`,
    async list(context) {
      const arm = await armFor(context);
      const subscription = `/subscriptions/${named ?? arm.account.subscriptionId}`;
      return arm.cached(`territory ${subscription}`, async () =>
        (await Promise.all([tagged(arm, subscription), granted(arm, subscription)])).flat(),
      );
    },
  };
}

async function tagged(arm: Arm, subscription: string): Promise<Discovered[]> {
  // With a tag filter Azure leaves the tags out of the answer, so everything is listed.
  const list = async (what: string) =>
    mustExist(await arm.list<Listed>({ path: `${subscription}/${what}`, apiVersion: "2021-04-01" }), subscription);
  const [groups, resources] = await Promise.all([list("resourcegroups"), list("resources")]);
  const managed = new Set(groups.filter(({ managedBy }) => managedBy).map(({ id }) => id.toLowerCase()));
  return [...groups, ...resources].flatMap((object) => {
    const owner = mainMarker(object.id, object.tags);
    const copied = managed.has(groupIn(object.id)?.toLowerCase() ?? "");
    return owner && !copied ? { id: object.id, owner } : [];
  });
}

/** Derived grants go with the manifest that they were derived for. */
async function granted(arm: Arm, subscription: string): Promise<Discovered[]> {
  return (await listAssignments(arm, subscription)).flatMap(({ id, properties }) => {
    const owner = markerInText(properties.description);
    const isOwn = owner?.kind === "AzureRoleAssignment" && owner.part === grantMarker(owner, undefined, arm).part;
    return isOwn ? { id, owner } : [];
  });
}
