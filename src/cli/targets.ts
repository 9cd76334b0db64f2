import { suggest } from "../common/nearest.ts";
import { ProblemError } from "../common/problem.ts";
import type { Expansion } from "../engine/expand.ts";
import type { Graph } from "../engine/graph.ts";
import type { Kind } from "../engine/kind.ts";
import { type Manifest, manifestKey, manifestTitle } from "../engine/manifest.ts";
import { catalog } from "../kinds/catalog.ts";

export function usageProblem(message: string, fix: string): ProblemError {
  return new ProblemError({ code: "usage", message, fix });
}

export function findKind(name: string): Kind {
  const kind = catalog.find((candidate) => candidate.name.toLowerCase() === name.toLowerCase());
  if (kind) return kind;
  const fix = suggest(
    name,
    catalog.map((candidate) => candidate.name),
  );
  throw new ProblemError({ code: "unknown-kind", message: `${name} is not a known kind.`, fix });
}

/** `KIND/NAME`, with `NAMESPACE/` in front where the files have more than one of that name. */
export function findManifest({ expansions }: Graph, target: string): Expansion {
  const wanted = `/${target.toLowerCase()}`;
  const matches = expansions.filter(
    ({ manifest }) => target.includes("/") && `/${manifestKey(manifest).toLowerCase()}`.endsWith(wanted),
  );
  const [match] = matches;
  if (match && matches.length === 1) return match;
  if (match) {
    const keys = matches.map(({ manifest }) => manifestKey(manifest));
    throw usageProblem(`${target} is in more than one namespace.`, `Write one of: ${keys.join(", ")}.`);
  }
  const titles = expansions.map(({ manifest }) => manifestTitle(manifest));
  throw usageProblem(`The files have no manifest ${target}.`, suggest(target, titles));
}

/** The manifests that an option names. `true`, the option without a value, stands for all. */
export function chosen(graph: Graph, targets: readonly string[] | true = []): (manifest: Manifest) => boolean {
  if (targets === true) return () => true;
  const manifests = new Set(targets.map((target) => findManifest(graph, target).manifest));
  return (manifest) => manifests.has(manifest);
}
