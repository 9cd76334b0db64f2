import { digest } from "../../common/digest.ts";

export interface Anchor {
  readonly namespace: string;
  readonly name: string;
  readonly compartmentId: string;
  readonly region: string;
}

/**
 * IAM is shared by all regions and compartments, where markers can be equal. So this ends the name of everything
 * that is derived for one cluster. Existing policies are found by it: it must never change.
 */
export const suffixOf = ({ namespace, name, compartmentId, region }: Anchor) =>
  `-${digest([namespace, name, compartmentId, region].join("/"), 12)}`;

/** Within OCI's 100 characters. */
export const derivedName = (anchor: Anchor, purpose: string) =>
  `garboard-${anchor.name.slice(0, 40)}-${purpose}${suffixOf(anchor)}`;

/** How a cluster's tag names a compartment that holds one of its policies. */
export const compartmentMark = (compartmentId: string) => digest(compartmentId, 7);
