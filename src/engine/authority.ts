import { annotations } from "./annotations.ts";
import type { Manifest } from "./manifest.ts";

export const reconcilePolicies = ["manage", "skip", "detach-on-delete"] as const;
export type ReconcilePolicy = (typeof reconcilePolicies)[number];

export type Goal = "apply" | "destroy";

/** What the user has asked of a run, and allowed it. */
export interface PlanOptions {
  readonly goal: Goal;
  /** Problem codes whose failed checks count as warnings. The guards at each write still hold. */
  readonly waived?: readonly string[];
  /** Whether the manifest's objects may be deleted and made anew for a change that cannot be made in place. */
  mayReplace?(manifest: Manifest): boolean;
  /** Whether the manifest takes over objects that carry no marker, or another's. */
  mayAdopt?(manifest: Manifest): boolean;
  /** Whether a destroy passes over an object that is not ours, instead of stopping at it. */
  readonly passesOverForeign?: boolean;
  /** Lets destroy remove such objects too, for a door whose user has imported them. */
  readonly removesForeign?: boolean;
  /** By default every manifest. The others are only read, and only as far as these need them. */
  targets?(manifest: Manifest): boolean;
}

/** What one run may do to one manifest's objects. */
export interface Authority {
  readonly isTarget: boolean;
  /** Set when nothing may be written, to the reason. */
  readonly held: string | undefined;
  /** Whether an object that is not ours is simply read. */
  readonly readsForeign: boolean;
  readonly adopts: boolean;
  readonly replaces: boolean;
}

export function policyOf(manifest: Pick<Manifest, "annotations">): ReconcilePolicy {
  return reconcilePolicies.find((policy) => policy === manifest.annotations[annotations.reconcilePolicy]) ?? "manage";
}

export function authorityOver(manifest: Manifest, options: PlanOptions): Authority {
  const policy = policyOf(manifest);
  const isTarget = options.targets?.(manifest) ?? true;
  const byPolicy = policy === "skip" || (policy === "detach-on-delete" && options.goal === "destroy");
  const held = byPolicy ? `its reconcile policy is ${policy}` : isTarget ? undefined : "it is reconciled on its own";
  return {
    isTarget,
    held,
    readsForeign: byPolicy || (options.goal === "destroy" && options.passesOverForeign === true),
    adopts: !held && (options.goal === "apply" ? options.mayAdopt?.(manifest) : options.removesForeign) === true,
    replaces: options.mayReplace?.(manifest) === true,
  };
}
