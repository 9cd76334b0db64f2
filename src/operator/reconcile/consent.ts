import { mapValues } from "../../common/records.ts";
import { annotations } from "../../engine/annotations.ts";
import type { Consent, CustomResource, Status } from "../object.ts";

type Consents = NonNullable<Status["consents"]>;

/**
 * An annotation that the operator removed would come back with the next sync from Git. So it stays, and each of its
 * values counts once: status records the value that has been used.
 */
export function consentsOf({ metadata, status }: CustomResource): Consents | undefined {
  const entries = (["adopt", "allowReplace"] as const).flatMap((name): [string, Consent][] => {
    const value = metadata.annotations?.[annotations[name]];
    const generation = metadata.generation ?? 0;
    const known = status?.consents?.[name];
    if (value && value !== "false" && value !== known?.value) return [[name, { value, generation, used: false }]];
    // Consent to one replacement says nothing of what a later spec would replace.
    const lapsed = value !== known?.value || (name === "allowReplace" && known?.generation !== generation);
    return known ? [[name, { ...known, used: known.used || lapsed }]] : [];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export const stands = (consent: Consent | undefined) => consent?.used === false;

export function usedUp(consents: Consents | undefined, names: readonly (keyof Consents)[]): Consents | undefined {
  const use = (consent: Consent, name: string) =>
    names.some((one) => one === name) ? { ...consent, used: true } : consent;
  return consents && mapValues({ ...consents }, use);
}
