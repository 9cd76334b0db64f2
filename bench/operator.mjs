// Usage: node bench/operator.mjs [NAMESPACES] [SECONDS]. Needs a build, Linux, and etcd, kube-apiserver and kubectl on PATH.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import pLimit from "p-limit";
import { Agent, fetch } from "undici";
import { parse } from "yaml";

const garboard = fileURLToPath(new URL("../dist/garboard.js", import.meta.url));
const [namespaces = 50, limitSeconds = 480] = process.argv.slice(2).map(Number);
const { env, execPath } = process;

if (!env.GARBOARD_SANDBOX_URL) {
  const again = [garboard, "sandbox", "run", "--kube", "management", "--", ...process.argv];
  process.exit(spawnSync(execPath, again, { stdio: "inherit" }).status ?? 1);
}

/** Twenty objects that refer to each other: a group, a cluster, eleven identities and seven grants. */
function objectsOf(team) {
  const object = (kind, name, spec) => ({ apiVersion: "garboard.dev/v1alpha1", kind, metadata: { name }, spec });
  const resourceGroup = { ref: team };
  const pools = [{ name: "system", mode: "System", vmSize: "Standard_D4s_v5", count: 2 }];
  const scope = { ...resourceGroup, kind: "AzureResourceGroup" };
  const grant = (name) => ({ principal: { identity: { ref: name } }, role: "Reader", scope });
  const apps = Array.from({ length: 11 }, (_, index) => `app-${index}`);
  return [
    object("AzureResourceGroup", team, { location: "westeurope" }),
    object("AksCluster", team, { resourceGroup, pools }),
    ...apps.map((name) => object("AzureIdentity", name, { resourceGroup })),
    ...apps.slice(0, 7).map((name) => object("AzureRoleAssignment", name, grant(name))),
  ];
}

async function createAll() {
  const { clusters, users } = parse(readFileSync(env.KUBECONFIG, "utf8"));
  const { server, "certificate-authority-data": ca } = clusters[0].cluster;
  const dispatcher = new Agent({ connect: { ca: atob(ca) } });
  const headers = { authorization: `Bearer ${users[0].user.token}`, "content-type": "application/json" };
  const create = async (path, object) => {
    const response = await fetch(server + path, { method: "POST", headers, dispatcher, body: JSON.stringify(object) });
    const text = await response.text();
    if (!response.ok) throw new Error(text);
  };
  const keys = ["AZURE_SUBSCRIPTION_ID", "AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET"];
  const stringData = Object.fromEntries(keys.map((key) => [key, env[key]]));
  const createTeam = async (team) => {
    await create("/api/v1/namespaces", { metadata: { name: team } });
    await create(`/api/v1/namespaces/${team}/secrets`, { metadata: { name: "garboard-credential" }, stringData });
    for (const object of objectsOf(team)) {
      const plural = `${object.kind.toLowerCase().replace(/y$/, "ie")}s`;
      await create(`/apis/${object.apiVersion}/namespaces/${team}/${plural}`, object);
    }
  };
  const limit = pLimit(4);
  await Promise.all(Array.from({ length: namespaces }, (_, index) => limit(createTeam, `team-${index}`)));
}

/** Runs an operator until the metric has reached the number of objects, or time is up. */
async function measure(metric, meanwhile = async () => {}) {
  const startedAt = Date.now();
  // On a machine that is short of CPU, the default lease runs out between two renewals.
  const child = spawn(execPath, [garboard, "operator", "run", "--listen=127.0.0.1:0", "--lease-duration=10m"], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  try {
    const [line] = await once(createInterface(child.stderr), "line");
    const url = `http://127.0.0.1:${JSON.parse(line).address.port}/metrics`;
    let text = "";
    const sum = (pattern) =>
      [...text.matchAll(new RegExp(`^${pattern} (\\S+)`, "gm"))].reduce((all, [, one]) => all + Number(one), 0);
    await meanwhile();
    while (sum(metric) < namespaces * 20 && Date.now() - startedAt < limitSeconds * 1000) {
      await sleep(1000);
      text = await (await fetch(url, { headers: { connection: "close" } })).text();
    }
    return {
      objects: sum(metric),
      seconds: Math.round((Date.now() - startedAt) / 1000),
      cpuSeconds: Math.round(sum("process_cpu_seconds_total")),
      peakMiB: Math.round(Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1]) / 1024),
      requests: sum("garboard_requests_total\\S*"),
      load: Math.round(loadavg()[0]),
    };
  } finally {
    child.kill();
    await once(child, "close");
  }
}

async function writesSoFar() {
  let writes = 0;
  const { stdout } = spawn(execPath, [garboard, "sandbox", "log"]);
  for await (const line of createInterface(stdout)) if (JSON.parse(line).write) writes += 1;
  return writes;
}

const kubectl = (args, input) => execFileSync("kubectl", [`--cache-dir=${env.XDG_CACHE_HOME}`, ...args], { input });
kubectl(["create", "-f", "-"], execFileSync(execPath, [garboard, "operator", "manifests", "--crds-only"]));
kubectl(["wait", "--for=condition=Established", "crd", "--all"]);

console.log({
  objects: namespaces * 20,
  namespaces,
  node: process.version,
  cpu: cpus()[0].model,
  cores: cpus().length,
});
const creating = await measure('garboard_objects\\S*ready="true"\\S*', createAll);
const writes = await writesSoFar();
console.log("until Ready", { ...creating, writes });
if (creating.objects === namespaces * 20) {
  const resting = await measure('garboard_reconcile_seconds_count\\S*"settled"\\S*');
  console.log("a restart and one pass at rest", { ...resting, writes: (await writesSoFar()) - writes });
}
