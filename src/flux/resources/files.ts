import { causeOf, problemsOf } from "../../common/problem.ts";
import { type Check, failed, passed } from "../../engine/check.ts";
import { sameOwner } from "../../engine/marker.ts";
import { absent, type ResourceType } from "../../engine/resource-type.ts";
import type { Context } from "../../engine/session.ts";
import { done, waiting } from "../../engine/step.ts";
import { ifKnown, notKnown, whenKnown } from "../../engine/value.ts";
import { connect } from "../../git/connection.ts";
import { LostRaceError, NoPlaceError } from "../../git/faults.ts";
import { checkBranchRules, checkMayPush } from "../../git/push-check.ts";
import { type Signing, signCommit } from "../../git/signing.ts";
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
import { changedFields, type FluxObject, syncFields } from "../sync-objects.ts";
import { digestOf } from "../yaml.ts";

interface Desired extends Generated {
  readonly author: { readonly name: string; readonly email: string };
  readonly appendix: string | undefined;
  readonly signing: Signing | undefined;
}

/** The folder that `flux bootstrap` would commit. It has no `remove`: destroy leaves it in Git. */
export const files: ResourceType<FolderAddress, Desired, Folder, { digest: string }> = {
  name: "flux/files",

  async observe(address, context) {
    const state = await folderAtHead(address, context);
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
    const fields = changedFields(view(documentsOf(wanted)), current && view(current));
    return current && !current.listed ? [...fields, { field: "kustomization.yaml", to: "restored" }] : fields;
  },

  outputs: (folder) => ({ digest: contentDigest(folder) }),

  async forecast({ desired }) {
    const wanted = whenKnown(desired);
    return { digest: wanted ? contentDigest(documentsOf(wanted)) : notKnown };
  },

  async check({ address, desired, action, goal }, context) {
    if (goal === "destroy") return [];
    const signing = ifKnown(desired.signing);
    const signs = signing && action !== "none" ? await checkSigning(signing, context) : [];
    const where = whenKnown(address);
    if (!where) return signs;
    const folder = await folderAtHead(where, context);
    if (folder instanceof NoPlaceError)
      return folder.problems.map((problem) => failed("the files have a place", problem));
    if (action === "none") return checkListed(folder, where);
    const connection = await connect(where.repository, context);
    const rights = [
      checkMayPush(connection, context),
      checkBranchRules(connection, where.branch, signing !== undefined),
    ];
    return [...checkListed(folder, where), ...signs, ...(await Promise.all(rights)).flat()];
  },

  async converge({ address, desired, fields }, context) {
    const adopts = fields.some(({ field }) => field === "owner");
    try {
      return await commit(address, desired, adopts, context);
    } catch (error) {
      if (!(error instanceof LostRaceError)) throw error;
      return waiting("a turn to push", { cause: causeOf(error), retryAfterMs: 250 + Math.random() * 1000 });
    }
  },

  // Bootstraps of one run would only make each other lose the race.
  queue: (address) => folderId({ ...address, path: "", namespace: "" }),
  place: async ({ repository }) => ifKnown(repository)?.host ?? "Git",
};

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

function checkListed(folder: Folder, address: FolderAddress): Check[] {
  const missing = unlisted(folder).join(" and ");
  if (!missing) return [];
  const message = `The kustomization in ${folderPath(address)} does not list ${missing}, so Flux would not manage itself.`;
  const fix = `Add ${missing} to its resources.`;
  return [failed("the existing kustomization fits", { code: "flux-kustomization", message, fix })];
}

function checkSigning(signing: Signing, context: Context): Promise<Check[]> {
  const name = "the commit can be signed";
  return signCommit("A trial, not a commit.\n", signing, context).then(
    () => [passed(name)],
    (error: unknown) => problemsOf(error).map((problem) => failed(name, problem)),
  );
}

function commit(address: FolderAddress, desired: Desired, adopts: boolean, context: Context) {
  return withBranch(address, context, async (clone) => {
    // The branch may have moved since it was observed, so ownership is judged again on the commit's parent.
    const parent = await clone.head(address.branch);
    const folder = parent ? await fetchForWriting(clone, parent, address) : emptyFolder;
    const foreign = isForeign(folder, context);
    const written = folder.listed && contentDigest(folder) === contentDigest(documentsOf(desired));
    if (foreign ? !adopts : written) return waiting("a fresh look at the branch, which has moved");
    const path = folderPath(address);
    const texts = [...printFolder(desired, folder, context.marker)];
    const verb = foreign ? "Take over" : folder.owners.length === 0 ? "Add" : "Update";
    const { author, appendix, signing } = desired;
    const subject = `${verb} Flux ${summarise(desired.components).version} manifests in ${path}`;
    await clone.push(address.branch, parent, new Map(texts.map(([name, text]) => [`${path}/${name}`, text])), {
      message: `${[subject, appendix?.trim()].filter(Boolean).join("\n\n")}\n`,
      author,
      sign: signing && ((payload) => signCommit(payload, signing, context)),
    });
    return done;
  });
}
