import type { Environment } from "../../common/environment.ts";
import { ProblemError } from "../../common/problem.ts";

export interface Cloud {
  readonly name: string;
  readonly endpoint: string;
  readonly audience: string;
  readonly authority: string;
}

export const cloudKeys = {
  endpoint: "AZURE_RESOURCE_MANAGER_ENDPOINT",
  audience: "AZURE_RESOURCE_MANAGER_AUDIENCE",
  authority: "AZURE_AUTHORITY_HOST",
} as const;

export const publicCloud: Cloud = {
  name: "Public",
  endpoint: "https://management.azure.com",
  audience: "https://management.core.windows.net/",
  authority: "https://login.microsoftonline.com",
};

/** By the names that `az cloud list` gives them. */
export const knownClouds: Readonly<Record<string, Cloud>> = {
  AzureCloud: publicCloud,
  AzureUSGovernment: {
    name: "US Government",
    endpoint: "https://management.usgovcloudapi.net",
    audience: "https://management.core.usgovcloudapi.net",
    authority: "https://login.microsoftonline.us",
  },
  AzureChinaCloud: {
    name: "China",
    endpoint: "https://management.chinacloudapi.cn",
    audience: "https://management.core.chinacloudapi.cn",
    authority: "https://login.chinacloudapi.cn",
  },
};

const parts = ["endpoint", "audience", "authority"] as const;
const normal = (url: string) => url.trim().toLowerCase().replace(/\/+$/, "");

/** The cloud that the settings name, or undefined when they name none. One setting is enough for a known cloud. */
export function cloudIn(settings: Environment): Cloud | undefined {
  const given = parts.flatMap((part) => {
    const value = settings[cloudKeys[part]];
    return value ? [{ part, value: normal(value) }] : [];
  });
  if (given.length === 0) return undefined;
  const cloud = Object.values(knownClouds).find((known) =>
    given.every(({ part, value }) => normal(known[part]) === value),
  );
  if (cloud) return cloud;
  throw new ProblemError({
    code: "azure-cloud-mismatch",
    message: "The cloud settings do not belong to one known Azure cloud.",
    cause: given.map(({ part, value }) => `${cloudKeys[part]}=${value}`).join(", "),
    fix: "Take the values from one cloud: Public, US Government or China.",
  });
}
