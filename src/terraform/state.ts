import { isDeepStrictEqual } from "node:util";
import { mapValues } from "../common/records.ts";
import type { Graph } from "../engine/graph.ts";
import { manifestOutputs } from "../engine/outputs.ts";
import type { Knowledge } from "../engine/value.ts";
import type { Model } from "./model.ts";
import type { Notes } from "./notes.ts";
import { fromData, withDefaults } from "./values/convert.ts";
import { snakeCase } from "./values/shape.ts";
import { isObject, type TfObject, type TfValue } from "./values/value.ts";

/** What the user asked for, out of a configuration or a state, with the defaults filled in. */
export function inputsOf(model: Model, value: TfObject, { unset = [] }: Notes = {}): TfObject {
  const inputs = withDefaults(model.inputs, value) as TfObject;
  // With ignore_changes, Terraform hands the outputs of a shared attribute back as configuration.
  const onlyOutputs = (part: TfValue, name: string) =>
    name in model.outputs.attributes && isObject(part) && Object.values(part).every((leaf) => leaf === null);
  return mapValues(inputs, (part, name) => (unset.includes(name) || onlyOutputs(part, name) ? null : part));
}

export function unsetIn(model: Model, inputs: TfObject): string[] {
  return Object.keys(model.outputs.attributes).filter((name) => inputs[name] === null);
}

/** `field` is spelled as in a spec, such as `git.secretRef`. Under an unknown value, all is unknown. */
export function inputAt(inputs: TfObject, field: string): TfValue {
  const under = (value: TfValue, step: string) => (isObject(value) ? (value[step] ?? null) : value);
  return snakeCase(field)
    .split(".")
    .reduce(under, inputs as TfValue);
}

export function changedInputs(before: TfObject, after: TfObject): string[] {
  return Object.keys(after).filter((name) => !isDeepStrictEqual(before[name], after[name]));
}

export function outputsOf(model: Model, { expansions }: Graph, knowledge: Knowledge): TfObject {
  const [outputs] = expansions.map((expansion) => manifestOutputs(expansion, knowledge));
  return fromData(model.outputs, outputs) as TfObject;
}

/** Where an input and an output share a name, what the user wrote wins. */
export function combine(inputs: TfObject, outputs: TfObject): TfObject {
  const shared = mapValues(inputs, (input, name) => {
    const output = outputs[name] ?? null;
    return isObject(input) && isObject(output) ? combine(input, output) : (input ?? output);
  });
  return { ...outputs, ...shared };
}
