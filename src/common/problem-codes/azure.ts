export const azure = {
  "azure-cloud-mismatch": [
    "The three cloud settings do not belong to one known or listed cloud.",
    "Take them from one cloud, or list yours in GARBOARD_AZURE_CLOUDS.",
  ],
  "azure-cloud-not-allowed": [
    "A Secret names a cloud, and that is turned off.",
    "Set ALLOW_MULTI_ENV_MANAGEMENT=true.",
  ],
  "azure-cloud-partial": ["A Secret has one or two of the three cloud keys.", "Set all three, or none."],
  "azure-credential-incomplete": ["An Azure credential lacks a setting, or has a malformed one.", "Set what is named."],
  "azure-credential-missing": [
    "There is no Azure credential.",
    "Set the AZURE_* variables, run az login, or add a credential Secret.",
  ],
  "azure-error": ["Azure refused a request, or an operation failed.", "Mend what the cause names, and run again."],
  "azure-forbidden": ["Azure refused the caller.", "Give the caller the action at the scope that the cause names."],
  "azure-not-offered": ["The region or Kubernetes version is not on offer.", "Choose one that is listed."],
  "azure-permission-missing": [
    "The caller lacks an action that the plan needs.",
    "Grant it. For a false alarm, use --waive.",
  ],
  "azure-permission-unknown": ["The caller's rights could not be read.", "Nothing, or give the caller read access."],
  "azure-sign-in-failed": ["Entra refused the credential.", "Check it against the client id, tenant and cloud."],
  "cross-cloud-reference": [
    "A reference leads into another Azure cloud.",
    "Give both manifests a credential of one cloud.",
  ],
  "export-missing": ["Azure's answer has nothing at an export's path.", "Correct the path."],
  "grant-has-condition": ["An equal grant exists, with a condition that may narrow it.", "Review the condition."],
  "grants-would-be-lost": [
    "A cluster's identity would lose, or lack, a right that the cluster uses.",
    "State the subnet, key or zone in the spec, or keep the identity.",
  ],
  "group-not-empty": [
    "A group holds something that these manifests do not own.",
    "Move or delete it, or set the policy detach-on-delete.",
  ],
  "kms-in-use": [
    "A change would take away the cluster's right to the key of its Secrets.",
    "Change the key and rewrite every Secret first.",
  ],
  "no-issuer": ["The cluster issues no tokens that Entra can verify.", "Turn workload identity on."],
  "no-managed-identity": [
    "The cluster runs on a service principal.",
    "Grant to that principal's object id, or move to managed identity.",
  ],
  "vault-ignores-roles": [
    "The vault uses access policies, so a role has no effect there.",
    "Move it to Azure RBAC, or add an access policy.",
  ],
} as const;
