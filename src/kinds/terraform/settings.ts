import type { Environment } from "../../common/environment.ts";
import { mapValues } from "../../common/records.ts";
import { azureEnvironment, azureSettings } from "./azure-settings.ts";
import { ociEnvironment, ociSettings } from "./oci-settings.ts";
import type { Setting } from "./setting.ts";

/** The provider block, by attribute name. */
export const providerSettings: Readonly<Record<string, Setting>> = { ...azureSettings, ...ociSettings };

/** The session's settings for a provider block. An attribute wins over its variables. */
export function settingsEnvironment(block: Readonly<Record<string, unknown>>, env: Environment): Environment {
  const values = mapValues(providerSettings, ({ variables }, name) => {
    const written = block[name] ?? "";
    return String(written).trim() || variables.map((variable) => env[variable]?.trim()).find(Boolean);
  });
  return { ...env, ...azureEnvironment(values), ...ociEnvironment(values) };
}
