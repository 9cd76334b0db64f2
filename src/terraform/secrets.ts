import { ProblemError } from "../common/problem.ts";
import { mapValues } from "../common/records.ts";
import type { SecretSource } from "../engine/session.ts";
import type { Redactor } from "../net/redactor.ts";
import { isObject, type TfValue } from "./values/value.ts";

export type Secrets = ReadonlyMap<string, Readonly<Record<string, string>>>;

export function secretsIn(value: TfValue | undefined, redactor: Redactor): Secrets {
  const entries = Object.entries(isObject(value) ? value : {});
  const keysOf = (keys: TfValue) =>
    Object.entries(isObject(keys) ? keys : {}).filter(([, text]) => typeof text === "string");
  const hidden = (keys: TfValue) => mapValues(Object.fromEntries(keysOf(keys)), (text) => redactor.hide(String(text)));
  return new Map(entries.map(([name, keys]) => [name, hidden(keys)]));
}

/** A secret that is `withheld` was write-only, and must not pass for absent: another credential would be used. */
export function secretSource(secrets: Secrets, withheld: readonly string[]): SecretSource {
  return async (_, name) => {
    if (!withheld.includes(name)) return secrets.get(name);
    throw new ProblemError({
      code: "secret-withheld",
      message: `The secret "${name}" is write-only on the resource, and Terraform does not pass it on a destroy.`,
      fix: "Put it in the provider block's secrets.",
    });
  };
}
