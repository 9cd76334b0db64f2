import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePorts, launch } from "../../src/sandbox/kube/real/programs.ts";
import { run } from "./cli.ts";
import { requireProgram } from "./kube-apiserver.ts";

const user = "acme-admin";
const nobody = 65534;

const settings = (home, account, port, sshPort) => `RUN_USER = ${account}
WORK_PATH = ${home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
DOMAIN = 127.0.0.1
ROOT_URL = http://127.0.0.1:${port}/
START_SSH_SERVER = true
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = ${sshPort}
BUILTIN_SSH_SERVER_USER = git
OFFLINE_MODE = true
[ssh.minimum_key_sizes]
RSA = 2047
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`;

/** A real Gitea with SSH on loopback. Its administrator owns organisation `acme`, with the private repository `fleet`. */
export async function startGitea() {
  // Gitea refuses to run as root.
  const isRoot = process.getuid() === 0;
  const asUser = isRoot ? ["setpriv", `--reuid=${nobody}`, `--regid=${nobody}`, "--clear-groups"] : [];
  for (const program of ["gitea", ...asUser.slice(0, 1)]) requireProgram(program);
  const home = mkdtempSync(join(tmpdir(), "garboard-test-"));
  const [port, sshPort] = await freePorts(2);
  const config = join(home, "app.ini");
  writeFileSync(config, settings(home, isRoot ? "nobody" : userInfo().username, port, sshPort));
  if (isRoot) for (const path of [home, config]) chownSync(path, nobody, nobody);

  const env = { PATH: process.env.PATH, HOME: home };
  const gitea = (...args) => [...asUser, "gitea", "--config", config, "--work-path", home, ...args];
  const server = launch(gitea("web"), home, env);
  const url = `http://127.0.0.1:${port}`;
  async function stop() {
    await server.stop();
    rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  }

  async function createAdministrator() {
    while (!(await fetch(`${url}/api/healthz`).catch(() => undefined))?.ok) {
      if (server.lastWords !== undefined) throw new Error(`Gitea ended while it was starting:\n${server.lastWords}`);
      await sleep(200);
    }
    const flags = `--username=${user} --email=${user}@acme.example --random-password --must-change-password=false`;
    const [program, ...args] = gitea(...`admin user create --admin --access-token ${flags}`.split(" "));
    const { stdout, stderr } = await run(program, args, { env, cwd: home });
    const token = /\b[0-9a-f]{40}\b/.exec(stdout)?.[0];
    if (!token) throw new Error(`Gitea made no token: ${stdout}${stderr}`);
    return token;
  }

  try {
    const token = await createAdministrator();
    const api = async (method, path, body = undefined) => {
      const headers = { authorization: `token ${token}`, "content-type": "application/json" };
      const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
      const text = await response.text();
      return { status: response.status, headers: response.headers, body: text ? JSON.parse(text) : undefined };
    };
    const create = async (path, sent) => {
      const { status, body } = await api("POST", path, sent);
      if (status !== 201) throw new Error(`Gitea answered POST ${path} with ${status}: ${body?.message}`);
      return body;
    };
    await create("/orgs", { username: "acme" });
    await create("/orgs/acme/repos", { name: "fleet", private: true, auto_init: true, default_branch: "main" });
    return {
      url,
      sshPort,
      sshUrl: (path) => `ssh://git@127.0.0.1:${sshPort}/${path}`,
      user,
      token,
      api,
      /** Adds new files to the default branch, and gives the commit's id. */
      async commit(repository, files) {
        const added = Object.entries(files).map(([path, text]) => ({
          operation: "create",
          path,
          content: Buffer.from(text).toString("base64"),
        }));
        return (await create(`/repos/${repository}/contents`, { files: added })).commit.sha;
      },
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
