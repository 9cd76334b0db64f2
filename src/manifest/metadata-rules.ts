import { suggest } from "../common/nearest.ts";
import type { Problem } from "../common/problem.ts";
import { isRecord } from "../common/records.ts";
import { annotations } from "../engine/annotations.ts";
import { reconcilePolicies } from "../engine/authority.ts";
import type { Catalog } from "../engine/kind.ts";
import { type ManifestReference, shardLabel, stackLabel } from "../engine/manifest.ts";
import { formatField } from "./field-path.ts";

const ownKeys = { labels: [stackLabel, shardLabel], annotations: Object.values<string>(annotations) };

/** A misspelled `garboard.dev/` key would be ignored, and the manifest applied with the wrong credential or stack. */
export function unknownOwnKeys(metadata: Readonly<Record<string, unknown>>): Problem[] {
  return Object.entries(ownKeys).flatMap(([group, known]) =>
    Object.keys(isRecord(metadata[group]) ? metadata[group] : {})
      .filter((key) => key.startsWith("garboard.dev/") && !known.includes(key))
      .map((key) => {
        const field = formatField(["metadata", group, key]);
        return {
          code: "unknown-field",
          message: `${key} is not among the known ${group}.`,
          fix: suggest(key, known),
          field,
        };
      }),
  );
}

export function orderingReferences(metadata: Readonly<Record<string, unknown>>, catalog: Catalog) {
  const text = isRecord(metadata.annotations) ? metadata.annotations[annotations.dependsOn] : undefined;
  const field = formatField(["metadata", "annotations", annotations.dependsOn]);
  const kinds = catalog.map((kind) => kind.name);
  const references: ManifestReference[] = [];
  const problems: Problem[] = [];
  for (const entry of typeof text === "string" ? text.split(/[\s,]+/).filter(Boolean) : []) {
    const [kind = "", name, extra] = entry.split("/");
    if (kinds.includes(kind) && name && extra === undefined) {
      references.push({ field, kinds: [kind], name, ordersOnly: true });
    } else {
      const fix = `Write Kind/name. ${kinds.includes(kind) ? "" : suggest(kind, kinds)}`.trim();
      problems.push({ code: "invalid-value", message: `"${entry}" does not name a manifest.`, fix, field });
    }
  }
  return { references, problems };
}

/** An unknown policy is never taken for `manage`: the user who wrote `Skip` expects no write. */
export function policyProblems(metadata: Readonly<Record<string, unknown>>): Problem[] {
  const policy = isRecord(metadata.annotations) ? metadata.annotations[annotations.reconcilePolicy] : undefined;
  if (typeof policy !== "string" || reconcilePolicies.some((known) => known === policy)) return [];
  const field = formatField(["metadata", "annotations", annotations.reconcilePolicy]);
  const message = `"${policy}" is not a reconcile policy.`;
  return [{ code: "invalid-value", message, fix: suggest(policy, reconcilePolicies), field }];
}
