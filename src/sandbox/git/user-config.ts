import { writeFile } from "node:fs/promises";
import { join } from "node:path";

export interface GitLogin {
  readonly host: string;
  readonly username: string;
  readonly token: string;
}

const helper = ({ host, username, token }: GitLogin) => `[credential "https://${host}"]
  helper = "!f() { echo username=${username}; echo password=${token}; }; f"
`;

const settings = `[user]
  name = Sandbox
  email = sandbox@acme.example
[init]
  defaultBranch = main
`;

/** Settings under which a plain `git clone` and `git push` work inside the sandbox. */
export async function gitEnvironment(directory: string, logins: GitLogin[]): Promise<Record<string, string>> {
  const file = join(directory, "gitconfig-with-logins");
  await writeFile(file, settings + logins.map(helper).join(""), { mode: 0o600 });
  return { GIT_CONFIG_GLOBAL: file };
}
