import { distinctProblems, type Problem } from "../common/problem.ts";
import { credentialSecretName } from "../engine/credential-secret.ts";
import type { Validated } from "./validate.ts";

/** Faults of the Secrets that manifests sign in with, at the Secret. One that is not among the files may be elsewhere. */
export function credentialProblems(documents: readonly Validated[]): Problem[] {
  const secrets = new Map(
    documents.filter(({ secret }) => secret).map((held) => [`${held.namespace}/${held.name}`, held]),
  );
  const problems = documents.flatMap(({ manifest }) => {
    const document = manifest && secrets.get(`${manifest.namespace}/${credentialSecretName(manifest)}`);
    if (!document?.secret) return [];
    const { namespace, name, secret: keys, locate } = document;
    return manifest?.kind.validateCredential?.({ namespace, name, keys }).map(locate) ?? [];
  });
  return distinctProblems(problems);
}
