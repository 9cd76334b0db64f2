import type { Profile } from "../git/profile.ts";

const common = {
  product: "github",
  sshUser: "git",
  login: "acme-admin",
  tokenPrefix: "ghp_",
  presentedTokens: (credential) => ("bearer" in credential ? [] : [credential.password, credential.username]),
  wording: {
    anonymous: "Repository not found.",
    badToken: "Invalid username or token. Password authentication is not supported for Git operations.",
    missing: "Repository not found.",
    missingOverSsh: "ERROR: Repository not found.",
    readOnlyKey: "ERROR: The key you are authenticating with has been marked as read only.",
    locked: {
      lines: [
        "error: GH006: Protected branch update failed for refs/heads/main.",
        "",
        "- Changes must be made through a pull request.",
      ],
      reason: "protected branch hook declined",
    },
  },
} satisfies Partial<Profile>;

export const githubCom: Profile = {
  ...common,
  host: "github.com",
  apiUrl: "https://api.github.com",
  otherSshEndpoint: "ssh.github.com:443",
  tokenVariable: "GITHUB_TOKEN",
};

export const enterpriseServer: Profile = {
  ...common,
  host: "github.acme.example",
  apiUrl: "https://github.acme.example/api/v3",
  login: "johndoe",
  tokenVariable: "GH_ENTERPRISE_TOKEN",
  hostVariable: "GH_HOST",
};

export const dataResidency: Profile = {
  ...common,
  host: "acme.ghe.com",
  apiUrl: "https://api.acme.ghe.com",
  sshUser: "acme",
  tokenVariable: "GARBOARD_SANDBOX_GHE_TOKEN",
};
