import { causeOf } from "../../common/problem.ts";
import { type Check, failed, undecided } from "../../engine/check.ts";
import { diffFields } from "../../engine/diff.ts";
import { sameOwner } from "../../engine/marker.ts";
import { absent, type ResourceType } from "../../engine/resource-type.ts";
import type { Context } from "../../engine/session.ts";
import { done, waiting } from "../../engine/step.ts";
import { ifKnown, notKnown, whenKnown } from "../../engine/value.ts";
import { LostRaceError, NoPlaceError } from "../../git/faults.ts";
import { hostOf } from "../../git/host.ts";
import { checkMayPush } from "../../git/push-check.ts";
import { fetchForWriting, folderAtHead, folderId, withBranch } from "../branch.ts";
import {
  componentsFile,
  contentDigest,
  documentsOf,
  emptyFolder,
  type Folder,
  type FolderAddress,
  folderPath,
  type Generated,
  printFolder,
  summarise,
  syncFile,
  unlisted,
} from "../folder.ts";
import { type FluxObject, syncFields } from "../sync-objects.ts";
import { digestOf } from "../yaml.ts";

interface Outputs {
  readonly digest: string;
  readonly customised: boolean;
}

/** The folder that `flux bootstrap` would commit. It has no `remove`: destroy leaves it in Git. */
export const files: ResourceType<FolderAddress, Generated, Folder, Outputs> = {
  name: "flux/files",

  async observe(address, context) {
    const state = await look(address, context);
    if (state instanceof NoPlaceError || state.owners.length === 0) return absent;
    return {
      status: isForeign(state, context) ? "foreign" : "ours",
      id: folderId(address),
      state,
      owner: state.owners[0],
    };
  },

  diff({ desired, current }) {
    const wanted = whenKnown(desired);
    if (!wanted) return [{ field: componentsFile, to: notKnown }];
    const fields = diffFields(view(documentsOf(wanted)), current && view(current));
    return current && !current.listed ? [...fields, { field: "kustomization.yaml", to: "restored" }] : fields;
  },

  outputs: (folder) => ({ digest: contentDigest(folder), customised: folder.customised }),

  async forecast({ address, desired }, context) {
    const [where, wanted] = [whenKnown(address), whenKnown(desired)];
    const folder = where && (await look(where, context));
    return {
      digest: wanted ? contentDigest(documentsOf(wanted)) : notKnown,
      customised: folder && !(folder instanceof NoPlaceError) ? folder.customised : notKnown,
    };
  },

  async check({ address, action, goal }, context) {
    const where = whenKnown(address);
    if (!where || goal === "destroy") return [];
    const folder = await look(where, context);
    if (folder instanceof NoPlaceError)
      return folder.problems.map((problem) => failed("the files have a place", problem));
    const checks = checkKustomization(folder, where, action === "create");
    if (action === "none") return checks;
    return [...checks, await checkMayPush(hostOf(where.repository, context).remote(), context)];
  },

  async converge({ address, desired }, context) {
    try {
      return await commit(address, desired, context);
    } catch (error) {
      if (!(error instanceof LostRaceError)) throw error;
      return waiting("a turn to push", { cause: causeOf(error), retryAfterMs: 250 + Math.random() * 1000 });
    }
  },

  // Bootstraps of one run would only make each other lose the race.
  queue: (address) => folderId({ ...address, path: "", namespace: "" }),
  place: async ({ repository }) => ifKnown(repository)?.host ?? "Git",
};

/** A branch that was deleted holds no files. That fails a check, so it stops an apply but not a destroy. */
function look(address: FolderAddress, context: Context): Promise<Folder | NoPlaceError> {
  return folderAtHead(address, context).catch((error: unknown) =>
    error instanceof NoPlaceError ? error : Promise.reject(error),
  );
}

function isForeign({ owners }: Folder, { marker }: Context): boolean {
  return owners.length > 0 && !sameOwner(owners[0], marker);
}

function view(documents: Pick<Folder, "components" | "sync">): Record<string, unknown> {
  const { version, components } = summarise(documents.components);
  const [source, kustomization] = (documents.sync ?? []) as FluxObject[];
  return {
    "flux.version": version,
    "flux.components": components,
    ...syncFields({ source, kustomization }),
    [componentsFile]: `content ${digestOf(documents.components)}`,
    [syncFile]: `content ${digestOf(documents.sync)}`,
  };
}

function checkKustomization(folder: Folder, address: FolderAddress, isNew: boolean): Check[] {
  const name = "the existing kustomization fits";
  const missing = unlisted(folder).join(" and ");
  if (missing) {
    const message = `The kustomization in ${folderPath(address)} does not list ${missing}, so Flux would not manage itself.`;
    return [failed(name, { code: "flux-kustomization", message, fix: `Add ${missing} to its resources.` })];
  }
  if (!folder.customised || !isNew) return [];
  return [
    undecided(name, {
      code: "flux-kustomization",
      message: `A kustomization changes the objects in ${folderPath(address)}. Flux starts without those changes and applies them at its first sync.`,
      fix: "If the controllers need a change to start or to reach Git, apply the folder with `kubectl apply --server-side -k` while Garboard waits.",
    }),
  ];
}

function commit(address: FolderAddress, desired: Generated, context: Context) {
  return withBranch(address, context, async (clone) => {
    // The branch may have moved since it was observed, so ownership is judged again on the commit's parent.
    const parent = await clone.head(address.branch);
    const folder = parent ? await fetchForWriting(clone, parent, address) : emptyFolder;
    const written = folder.listed && contentDigest(folder) === contentDigest(documentsOf(desired));
    if (written || isForeign(folder, context)) return waiting("a fresh look at the branch, which has moved");
    const path = folderPath(address);
    const texts = [...printFolder(desired, folder, context.marker)];
    const verb = folder.owners.length === 0 ? "Add" : "Update";
    const message = `${verb} Flux ${summarise(desired.components).version} manifests in ${path}\n`;
    await clone.push(address.branch, parent, new Map(texts.map(([name, text]) => [`${path}/${name}`, text])), message);
    return done;
  });
}
