export const git = {
  "deploy-key-access": [
    "A deploy key that is there has other access than the manifest asks for.",
    "Set git.auth.readWrite, or waive the check.",
  ],
  "deploy-keys-disabled": ["A policy forbids deploy keys.", "Have them allowed, or choose another auth method."],
  "git-branch-changes": [
    "Flux will follow another branch, and delete what that one lacks.",
    "Check that the branch holds all that must keep running.",
  ],
  "git-branch-missing": ["The branch does not exist.", "Create it, or change git.branch."],
  "git-branch-protected": [
    "The branch takes no direct push.",
    "Choose another branch, get a bypass, or use mode Direct.",
  ],
  "git-denied": ["The Git host refused the credential for this.", "Give it write access to the repository."],
  "git-failed": ["The git program failed.", "Mend what the cause names."],
  "git-host-key-changed": [
    "The host's SSH key is not the trusted one.",
    "Verify the fingerprints with its administrator, and list them in git.hostKeys.",
  ],
  "git-host-key-unverified": [
    "The host publishes no SSH keys, so those that it shows are trusted.",
    "Compare them, and pin them in git.hostKeys.",
  ],
  "git-host-rejected": ["The Git host's API refused a request.", "Mend what the cause names."],
  "git-missing": ["git is not on PATH.", "Install it."],
  "git-path-blocked": ["A link or submodule stands where a file must go.", "Move it, or change git.path."],
  "git-push-rejected": ["The host refused the push.", "Get a bypass of its rule, or choose another branch."],
  "git-repository-missing": [
    "The repository does not exist, or the token cannot see it.",
    "Check the URL and the token.",
  ],
  "git-token-missing": ["There is no token for the host.", "Set the variable or Secret that is named."],
  "git-token-rejected": ["The host does not accept the token.", "Use a current token from that host."],
  "git-too-large": ["A commit is larger than Garboard fetches.", "Raise GARBOARD_GIT_FETCH_MIB."],
  "git-url-invalid": ["The repository URL cannot work.", "Use the corrected URL."],
  "signing-failed": ["The commit cannot be signed.", "Check the key and its passphrase."],
  "ssh-agent-missing": ["No SSH agent answers.", "Start one and add your key, or give the key itself."],
  "ssh-key-invalid": ["A private key cannot be read.", "Give it in OpenSSH or PEM form, with its passphrase."],
} as const;
