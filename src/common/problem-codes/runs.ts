export const runs = {
  "certificate-untrusted": [
    "A host's certificate comes from an unknown authority.",
    "Name that authority in NODE_EXTRA_CA_CERTS, and for git in GIT_SSL_CAINFO.",
  ],
  "immutable-change": ["A field cannot change in place.", "Restore it, or allow the replacement with --allow-replace."],
  "input-missing": ["A referenced object lacks a value that is needed.", "Let it finish provisioning, then run again."],
  internal: ["An error that Garboard does not expect.", "Report it, with the output of --verbose."],
  interrupted: ["The run was stopped by a signal.", "Run it again; it resumes."],
  "no-effect": [
    "The service accepted a write and does not show it.",
    "Look for a policy or tool that changes it back.",
  ],
  "no-id-lookup": ["This kind cannot be read by id.", "Name its manifest."],
  "not-applied": ["The object does not exist, or is not ready.", "Apply it to the end."],
  "not-confirmed": ["The plan was not confirmed, so nothing was written.", "Answer yes, or add --yes."],
  "not-ours": ["An object of that name exists without our marker.", "Rename yours, refer to it by id, or use --adopt."],
  "not-pruned": [
    "Prune spared something that is still used, or marked to be kept.",
    "Restore its manifest, or remove what uses it.",
  ],
  "other-manager": ["Another door manages this manifest, so it is only observed.", "Take it over with --adopt."],
  "plan-not-empty": ["A conformance run found changes right after it had converged.", "Attach its report to a bug."],
  "prune-refused": [
    "Prune cannot be sure of what belongs to the stack.",
    "Name the stack, give all its files, and mend any failed listing.",
  ],
  "reference-not-found": [
    "Something that is named by id or name does not exist.",
    "Check the spelling and the account.",
  ],
  "reference-not-ready": [
    "A referenced manifest is not ready, and this run may not apply it.",
    "Get it applied first.",
  ],
  "rehearsal-impossible": [
    "A rehearsal cannot stand in for something that the files name.",
    "Leave that manifest out of the rehearsal.",
  ],
  "response-too-large": ["A response was cut off at the size limit.", "Check the address, and any proxy before it."],
  "secret-incomplete": ["A Secret lacks a key that is needed.", "Add the key."],
  "secret-not-found": [
    "A Secret that is named does not exist in the namespace.",
    "Add it. No other credential is tried.",
  ],
  "service-unavailable": ["A service kept answering with a server error.", "Run again later; it resumes."],
  throttled: ["A service kept limiting requests.", "Run again later; it resumes."],
  timeout: [
    "Time ran out. The cause is the latest one of the wait.",
    "Follow the fix, or raise --timeout, and run again.",
  ],
  unreachable: ["A host cannot be reached.", "Check its name, the network and HTTPS_PROXY."],
  usage: ["The command line cannot be understood.", "See --help."],
  "version-step": ["An upgrade would skip a minor version, or go back.", "Apply one minor version at a time."],
  "write-refused": ["Code tried to write during a plan, and was stopped.", "Report it as a bug."],
  "wrong-origin": [
    "A link led away from the host that the credential belongs to.",
    "Check the endpoint settings and proxies.",
  ],
} as const;
