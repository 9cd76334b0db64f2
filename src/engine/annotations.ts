/** Every annotation under `garboard.dev/`. Any other name there is a typing error, and is refused. */
export const annotations = {
  /** `Kind/name` entries, separated by commas. */
  dependsOn: "garboard.dev/depends-on",
  /** The name of a Secret in the manifest's namespace. */
  credentialFrom: "garboard.dev/credential-from",
  /** One of `reconcilePolicies`. */
  reconcilePolicy: "garboard.dev/reconcile-policy",
} as const;
