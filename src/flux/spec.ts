import { z } from "zod";
import { durationPattern, parseDuration } from "../common/duration.ts";
import type { Problem } from "../common/problem.ts";
import { exactlyOne } from "../engine/reference.ts";
import { isBranchName, isFolderPath } from "../git/names.ts";
import { keyAlgorithms } from "../git/ssh-key.ts";
import { parseRepository } from "../git/url.ts";
import type { ClusterSource } from "../kube/cluster.ts";
import { componentsOf, installOptions, requiredComponents } from "./install/options.ts";

const auth = z.strictObject({
  method: z
    .enum(["DeployKey"])
    .default("DeployKey")
    .describe("DeployKey: a key pair made for this cluster, whose public half may read this one repository."),
  keyAlgorithm: z
    .enum(keyAlgorithms)
    .optional()
    .describe(
      "The type of the deploy key; a change replaces the key. Unset, a new key is ed25519 and an existing one stays.",
    ),
});

const git = z.strictObject({
  url: z
    .string()
    .max(1000)
    .describe("The repository, as ssh://git@HOST/OWNER/NAME, git@HOST:OWNER/NAME or https://HOST/OWNER/NAME."),
  branch: z.string().max(250).default("main").describe("The branch to commit to and to sync from."),
  path: z.string().max(1000).default(".").describe("The folder that the cluster syncs, from the repository's root."),
  interval: z
    .string()
    .max(30, { abort: true })
    .regex(durationPattern, { error: "must be a duration such as 30s, 1m or 1h30m" })
    .default("1m")
    .describe("How often the cluster looks for new commits."),
  auth: auth.prefault({}).describe("How the cluster proves itself to the Git host."),
});

export function specSchema(sources: readonly ClusterSource[]) {
  const selectors = Object.fromEntries(sources.map(({ key, schema }) => [key, optionalKeepingText(schema)]));
  return z.strictObject({
    cluster: exactlyOne(z.strictObject(selectors)).describe("The cluster to install Flux in."),
    git: git.describe("Where the cluster syncs from."),
    flux: installOptions.prefault({}).describe("How Flux is installed."),
  });
}

export type Spec = z.infer<ReturnType<typeof specSchema>>;

function optionalKeepingText(schema: z.ZodType) {
  return schema.description ? schema.optional().describe(schema.description) : schema.optional();
}

export function validateSpec({ git: { url, branch, path, interval }, flux }: Spec): Problem[] {
  const problems: Problem[] = [];
  const report = (field: string, message: string, fix: string) =>
    problems.push({ code: "invalid-value", field: `spec.${field}`, message, fix });
  const repository = parseRepository(url);
  if ("fix" in repository) problems.push({ code: "git-url-invalid", field: "spec.git.url", ...repository });
  if (!isBranchName(branch) || branch.startsWith("refs/")) {
    report(
      "git.branch",
      `${JSON.stringify(branch)} is not a branch name.`,
      "Write the name alone, such as main or release/1.x.",
    );
  }
  if (!isFolderPath(path)) {
    const fix =
      "Write it from the repository's root with /, such as clusters/prod. No part may be .. or .git, or begin with -.";
    report("git.path", `${JSON.stringify(path)} is not a folder inside the repository.`, fix);
  }
  const intervalMs = parseDuration(interval) ?? 0;
  if (intervalMs < 1000 || intervalMs > 8760 * 3_600_000) {
    report("git.interval", `The interval ${interval} is not between 1s and 8760h.`, "Use a value such as 1m.");
  }
  const missing = requiredComponents.filter((name) => !componentsOf(flux).includes(name)).join(" and ");
  if (missing) report("flux.components", `Flux cannot sync without ${missing}.`, `Add ${missing} to the list.`);
  return problems;
}
