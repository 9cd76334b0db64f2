import { createHash } from "node:crypto";
import type { Region } from "../tenancy.ts";
import { versions } from "./versions.ts";

export interface Image {
  readonly imageId: string;
  readonly sourceName: string;
  readonly osType: string;
  readonly arch: "X86_64" | "AARCH64";
  /** Undefined for a platform image, which has no Kubernetes on it. */
  readonly kubernetesVersion?: string;
}

// The newest is neither first nor last, so that a client has to compare.
const builds = [
  ["2026.06.30-0", 1612],
  ["2026.08.14-0", 1699],
  ["2026.07.21-0", 1655],
] as const;

export function images(region: Region): Image[] {
  const lines = ["8.10", "9.8"].flatMap((os) => ["", "-aarch64", "-Gen2-GPU"].map((variant) => ({ os, variant })));
  return lines.flatMap(({ os, variant }) => {
    const image = (suffix: string, kubernetesVersion?: string): Image => {
      const sourceName = `Oracle-Linux-${os}${variant}-${suffix}`;
      const unique = createHash("sha256").update(sourceName).digest("hex").slice(0, 52);
      const arch = variant === "-aarch64" ? "AARCH64" : "X86_64";
      return {
        imageId: `ocid1.image.oc1.${region.inIds}.aaaaaaaa${unique}`,
        sourceName,
        osType: `OL${os[0]}`,
        arch,
        kubernetesVersion,
      };
    };
    const forOke = versions.flatMap((version) =>
      builds.map(([date, build]) => image(`${date}-OKE-${version.slice(1)}-${build}`, version)),
    );
    return [image("2026.09.02-0"), ...forOke];
  });
}

export const sourceOf = ({ imageId, sourceName }: Image) => ({ sourceType: "IMAGE", imageId, sourceName });
