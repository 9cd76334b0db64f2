import { azure } from "./azure.ts";
import { doors } from "./doors.ts";
import { flux } from "./flux.ts";
import { git } from "./git.ts";
import { manifests } from "./manifests.ts";
import { oci } from "./oci.ts";
import { runs } from "./runs.ts";

type Explanations = Readonly<Record<string, readonly [meaning: string, fix: string]>>;

/** By heading in docs/problems.md. Released codes never change. */
export const problemGroups: Readonly<Record<string, Explanations>> = {
  Manifests: manifests,
  "Any run": runs,
  Azure: azure,
  OCI: oci,
  Git: git,
  "Flux and clusters": flux,
  "The operator and Terraform": doors,
};
