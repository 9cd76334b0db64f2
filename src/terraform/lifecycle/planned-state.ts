import { isDeepStrictEqual } from "node:util";
import { mapValues } from "../../common/records.ts";
import { notKnown } from "../../engine/value.ts";
import { movingOutputs } from "../../kinds/terraform/traits.ts";
import { derivedLines } from "../derived.ts";
import type { Model } from "../model.ts";
import { settingAttributes } from "../own-attributes.ts";
import { combine, inputAt } from "../state.ts";
import type { Shape } from "../values/shape.ts";
import { hasUnknown, isObject, mapParts, type TfObject, type TfValue } from "../values/value.ts";

// Terraform plans twice, before and during the apply, and the second plan may not contradict the first.
// So what is planned here follows from the configuration and the state alone, and never from a cloud's answer.

export interface Proposal {
  readonly model: Model;
  readonly config: TfObject;
  readonly inputs: TfObject;
}

export const settingsOf = (value: TfObject): TfObject => mapValues(settingAttributes, (_, name) => value[name] ?? null);

export function plannedCreate(proposal: Proposal): TfObject {
  return { ...planned(proposal, () => undefined), drift: [] };
}

/** `changed` names the inputs that differ from the state's, or that may. */
export function plannedUpdate(proposal: Proposal, prior: TfObject, changed: readonly string[]): TfObject {
  const { model, config, inputs } = proposal;
  const stays = (name: string, key: string) => {
    const causes = causesOfChange(model, name, key);
    const isSame = (cause: string) => isDeepStrictEqual(inputAt(prior, cause), inputAt(inputs, cause));
    return causes !== true && !changed.includes(name) && causes.every(isSame);
  };
  const state = planned(proposal, (name, key) => (stays(name, key) ? prior[name] : undefined));
  const isCertain =
    (Array.isArray(prior.drift) && prior.drift.length > 0) ||
    changed.some((name) => !hasUnknown(inputs[name] ?? null)) ||
    (!hasUnknown(settingsOf(config)) && !isDeepStrictEqual(settingsOf(config), settingsOf(prior)));
  // Terraform applies only where it sees a change, and a new write-only secret shows none.
  return { ...state, drift: isCertain ? [] : notKnown };
}

function causesOfChange({ kind, outputs: { attributes } }: Model, name: string, key: string): readonly string[] | true {
  const isOpenEnded = ["list", "map", "json"].includes(attributes[name]?.shape.type ?? "");
  return movingOutputs[kind.name]?.[key] ?? (isOpenEnded || []);
}

function planned(
  { model, config, inputs }: Proposal,
  kept: (name: string, key: string) => TfValue | undefined,
): TfObject {
  const outputs = mapValues(model.outputs.attributes, ({ key, shape }, name) => {
    const value = nullsUnknown(shape, kept(name, key) ?? null);
    // An object that the user wrote a part of cannot be unknown as a whole.
    return value === notKnown && isObject(inputs[name]) ? mapParts(shape, {}, () => notKnown) : value;
  });
  return { ...combine(inputs, outputs), ...settingsOf(config), derived: derivedLines(model, inputs) };
}

/** An output that has no value may get one. */
function nullsUnknown(shape: Shape, value: TfValue): TfValue {
  return value === null ? notKnown : mapParts(shape, value, nullsUnknown);
}
