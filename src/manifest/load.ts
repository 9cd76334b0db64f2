import { type Problem, ProblemError, problemsOf } from "../common/problem.ts";
import { buildGraph, type Graph } from "../engine/graph.ts";
import type { Catalog } from "../engine/kind.ts";
import type { SecretSource } from "../engine/session.ts";
import { credentialProblems } from "./credentials.ts";
import { crossCheck } from "./cross-check.ts";
import type { SourceDocument } from "./document.ts";
import { type Parsed, parseSource } from "./parse.ts";
import { filesAt, identityOf, readSource, type Source } from "./sources.ts";
import { validateDocument } from "./validate.ts";

export interface Loaded {
  readonly graph: Graph;
  readonly secrets: SecretSource;
}

/** Reads files, folders and `-`. Throws every finding together, in the order of the files. */
export async function loadFiles(paths: readonly string[], catalog: Catalog): Promise<Loaded> {
  const { documents, problems } = await readFiles(paths);
  return loadDocuments(documents, catalog, problems);
}

/** The texts, and their documents before validation. */
export async function readFiles(paths: readonly string[]): Promise<Parsed & { sources: Source[] }> {
  const sources: Source[] = [];
  const parsed: Parsed[] = [];
  const parse = (source: Source) => {
    sources.push(source);
    parsed.push(parseSource(source));
  };
  const seen = new Set<string>();
  const report = (error: unknown) => {
    parsed.push({ documents: [], problems: [...problemsOf(error)] });
    return [];
  };
  for (const path of paths) {
    for (const file of await filesAt(path).catch(report)) {
      const identity = await identityOf(file);
      if (!seen.has(identity)) await readSource(file).then(parse, report);
      seen.add(identity);
    }
  }
  const documents = parsed.flatMap((source) => source.documents);
  return { sources, documents, problems: parsed.flatMap((source) => source.problems) };
}

/** Validates documents alone and together, and builds their graph. `unread` are problems met before. */
export function loadDocuments(
  documents: readonly SourceDocument[],
  catalog: Catalog,
  unread: readonly Problem[] = [],
): Loaded {
  const validated = documents.map((document) => validateDocument(document, catalog));
  const problems = [
    ...unread,
    ...validated.flatMap((document) => document.problems),
    ...crossCheck(validated, unread.length === 0),
    ...credentialProblems(validated),
  ];
  const manifests = validated.flatMap((document) => document.manifest ?? []);
  let graph: Graph | undefined;
  try {
    graph = buildGraph(manifests);
  } catch (error) {
    problems.push(...problemsOf(error));
  }
  if (problems.length === 0 && manifests.length === 0) {
    const fix = "Check the paths given to -f, or the command that feeds standard input.";
    problems.push({ code: "no-manifests", message: "The input holds no Garboard manifest.", fix });
  }
  if (!graph || problems.length > 0) throw new ProblemError(...inFileOrder(problems));
  const secrets = new Map(
    validated.flatMap(({ namespace, name, secret }) => (secret ? [[`${namespace}/${name}`, secret]] : [])),
  );
  return { graph, secrets: async (namespace, name) => secrets.get(`${namespace}/${name}`) };
}

const mostProblems = 1000;

function inFileOrder(problems: readonly Problem[]): Problem[] {
  const byPosition = (a: Problem, b: Problem) =>
    (a.file ?? "").localeCompare(b.file ?? "") || (a.line ?? 0) - (b.line ?? 0);
  return problems.toSorted(byPosition).slice(0, mostProblems);
}
