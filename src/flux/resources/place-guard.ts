import { type Check, failed, undecided } from "../../engine/check.ts";
import type { FieldChange } from "../../engine/diff.ts";
import { cleanPath } from "../../git/names.ts";
import { httpsUrl, type Repository, repositoryId, sshUrl } from "../../git/repository.ts";
import { parseRepository } from "../../git/url.ts";

/** Flux prunes whatever its new place lacks. Another way to the same repository is no move. */
export function checkStaysInPlace(fields: readonly FieldChange[], repository: Repository): Check[] {
  const ways = [sshUrl(repository), httpsUrl(repository)].map(idOf);
  const moves = fields.filter(({ field, from, to }) => {
    if (typeof from !== "string") return false;
    if (field === "git.path") return cleanPath(from) !== cleanPath(String(to));
    return field === "git.url" && !ways.includes(idOf(from));
  });
  const refusals = moves.map(({ field, from, to }) =>
    failed("Flux keeps its repository and path", {
      code: "immutable-change",
      message: `${field} would change from ${from} to ${to}, and Flux would delete every workload that the new place lacks.`,
      fix: "Restore the old value. To move, destroy this FluxBootstrap with the old value, which keeps workloads, then apply the new one. If the new place holds the same content, add --waive immutable-change.",
      field: `spec.${field}`,
    }),
  );
  return [...refusals, ...fields.filter(({ field, from }) => field === "git.branch" && from).map(otherBranch)];
}

function otherBranch({ from, to }: FieldChange): Check {
  return undecided("Flux keeps its branch", {
    code: "git-branch-changes",
    message: `Flux will follow ${to} in place of ${from}, and delete every workload that ${to} lacks.`,
    fix: `Go ahead only if ${to} holds all that must keep running.`,
    field: "spec.git.branch",
  });
}

function idOf(url: string): string {
  const repository = parseRepository(url, { fallback: "Git", allowInsecureHttp: true });
  return "fix" in repository ? url : repositoryId(repository);
}
