import { createMemo } from "../common/memo.ts";
import { causeOf, ProblemError } from "../common/problem.ts";
import { credentialSecretName } from "../engine/credential-secret.ts";
import { type Viewpoint, visitorContext } from "../engine/describe.ts";
import type { Catalog, Discovered, Territory } from "../engine/kind.ts";
import { keyOf, type Manifest } from "../engine/manifest.ts";
import type { Run } from "../engine/session.ts";

export interface Sighting extends Discovered {
  /** The credential that saw it. */
  readonly viewpoint: Viewpoint;
  /** Found inside another object, not in a cloud's listing. */
  readonly nested: boolean;
}

/** All that this door has made for the stack, in the places that the manifests still name. Any failure is fatal. */
export async function discover(
  manifests: readonly Manifest[],
  stack: string,
  catalog: Catalog,
  run: Run,
): Promise<Sighting[]> {
  const places = new Map<string, { territory: Territory; viewpoint: Viewpoint }>();
  for (const manifest of manifests) {
    const territory = manifest.kind.territory?.(manifest.spec);
    const credential = `${manifest.namespace}/${credentialSecretName(manifest)}`;
    if (territory) places.set(`${territory.key} ${credential}`, { territory, viewpoint: manifest });
  }
  const cached = createMemo();
  const ours = ({ owner }: Discovered) => owner.stack === stack && owner.manager === run.session.manager;
  const list = (where: string, viewpoint: Viewpoint, nested: boolean, read: Territory["list"]) =>
    run.session
      .limit(() => read(visitorContext(run, viewpoint, cached)))
      .then((found) => found.filter(ours).map((item): Sighting => ({ ...item, viewpoint, nested })))
      .catch((error: unknown) => {
        throw listingFailed(where, error);
      });

  const listed = await Promise.all(
    [...places.values()].map(({ territory, viewpoint }) =>
      list(territory.key, viewpoint, false, (context) => territory.list(context)),
    ),
  );
  const outer = distinct(listed.flat());
  const inner = outer.flatMap(({ id, owner, viewpoint }) =>
    catalog.map(({ within }) =>
      within ? list(id, viewpoint, true, (context) => within({ kind: owner.kind, id }, context)) : [],
    ),
  );
  return [...outer, ...(await Promise.all(inner)).flat()];
}

/** Two credentials may see one object. The one of its own namespace is the one to remove it with. */
function distinct(sightings: readonly Sighting[]): Sighting[] {
  const byId = new Map<string, Sighting>();
  for (const sighting of sightings) {
    // Several manifests can have parts in one object, as networks do in an existing VCN.
    const { namespace, kind, name } = sighting.owner;
    const id = `${sighting.id.toLowerCase()} ${keyOf(namespace, kind, name)}`;
    if (!byId.has(id) || sighting.viewpoint.namespace === sighting.owner.namespace) byId.set(id, sighting);
  }
  return [...byId.values()];
}

function listingFailed(where: string, error: unknown): ProblemError {
  return new ProblemError({
    code: "prune-refused",
    message: `Nothing is pruned, because ${where} could not be listed.`,
    cause: causeOf(error),
    fix: "Mend the cause, or apply without --prune.",
  });
}
