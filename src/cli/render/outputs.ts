import { stringify } from "yaml";
import { isRecord } from "../../common/records.ts";

export function renderOutputs(outputs: object): string {
  return stringify(outputs, { lineWidth: 0, aliasDuplicateObjects: false }).trimEnd();
}

/** One value, bare for a shell to take. A list has a line for each item, since an item may hold commas. */
export function renderOutput(value: unknown): string {
  return isRecord(value) ? renderOutputs(value) : [value].flat().map(String).join("\n");
}
