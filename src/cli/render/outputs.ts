import { stringify } from "yaml";

export function renderOutputs(outputs: object): string {
  return stringify(outputs, { lineWidth: 0, aliasDuplicateObjects: false }).trimEnd();
}
