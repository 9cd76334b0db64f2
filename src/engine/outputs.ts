import { mapValues } from "../common/records.ts";
import type { Decision, ResolvedInputs } from "./decide.ts";
import type { Expansion } from "./expand.ts";
import type { Graph } from "./graph.ts";
import { manifestTitle } from "./manifest.ts";
import type { Resource } from "./resource.ts";
import { type Knowledge, resolve, Value, whenKnown } from "./value.ts";

export type OutputRecord = Readonly<Record<string, unknown>>;

export function observedOutputs({ type }: Resource, { found, address }: Decision): OutputRecord | undefined {
  return found && { ...type.outputs(found.state, address) };
}

export function resolveInputs({ definition }: Resource, knowledge: Knowledge): ResolvedInputs {
  return { address: resolve(definition.address, knowledge), desired: resolve(definition.desired, knowledge) };
}

/** The outputs that the kind publishes. Any of them may be `notKnown`. */
export function manifestOutputs({ manifest, provided }: Expansion, knowledge: Knowledge): OutputRecord {
  return mapValues(manifest.kind.outputs.shape, (_, key) => Value.of(provided[key]).read(knowledge));
}

/** By manifest title. A manifest that is only observed may have no outputs yet, and is then left out. */
export function knownOutputs({ expansions }: Graph, knowledge: Knowledge): Record<string, OutputRecord> {
  return Object.fromEntries(
    expansions.flatMap((expansion) => {
      const outputs = whenKnown(manifestOutputs(expansion, knowledge));
      return outputs ? [[manifestTitle(expansion.manifest), outputs]] : [];
    }),
  );
}
