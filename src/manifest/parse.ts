import { Composer, type Document, isScalar, LineCounter, type YAMLError } from "yaml";
import { messageOf, type Problem, problemsOf } from "../common/problem.ts";
import { isRecord } from "../common/records.ts";
import type { Position } from "../engine/manifest.ts";
import type { SourceDocument } from "./document.ts";
import type { FieldPath } from "./field-path.ts";
import { limits, pastLimit } from "./limits.ts";
import type { Source } from "./sources.ts";
import { locate } from "./yaml-positions.ts";
import { boundedTokens } from "./yaml-tokens.ts";

export interface Parsed {
  readonly documents: SourceDocument[];
  readonly problems: Problem[];
}

const syntaxFixes: Partial<Record<YAMLError["code"], string>> = {
  DUPLICATE_KEY: "Remove one of the two keys. If they belong to two manifests, put a line of --- between them.",
  TAB_AS_INDENT: "Indent with spaces.",
};

/** The objects in a YAML or JSON text, with lists unpacked and empty documents dropped. */
export function parseSource({ file, text }: Source): Parsed {
  // A lone CR is a line break in YAML, which the parser misses. Files joined with `cat` keep their byte order marks.
  const source = { file, text: text.replace(/\r\n?/g, "\n").replace(/^\uFEFF/gm, "") };
  const lines = new LineCounter();
  const at = (offset: number): Position => {
    const { line, col } = lines.linePos(offset);
    return { file, line, column: col };
  };
  const parsed: Parsed = { documents: [], problems: [] };
  try {
    for (const document of new Composer({ merge: true, logLevel: "silent" }).compose(boundedTokens(source, lines))) {
      // Later errors in a document are mostly echoes of the first. An unknown tag would be dropped silently.
      const error = document.errors[0] ?? document.warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
      if (error) parsed.problems.push(syntaxProblem(error.message, at(error.pos[0]), syntaxFixes[error.code]));
      else readDocument(document, at, parsed);
    }
  } catch (error) {
    parsed.problems.push(...problemsOf(error));
  }
  return /\bSecret\b/.test(text) ? { ...parsed, problems: parsed.problems.map(withoutExcerpt) } : parsed;
}

/** The parser repeats what it could not read, which may be an unquoted password that starts with * or !. */
function withoutExcerpt(problem: Problem): Problem {
  return { ...problem, cause: problem.cause?.split(": ")[0] };
}

function readDocument(document: Document.Parsed, at: (offset: number) => Position, parsed: Parsed): void {
  const start = at(locate(document, []).offset);
  let root: unknown;
  try {
    root = document.toJS({ maxAliasCount: limits.aliases + 1 });
  } catch (error) {
    if (/excessive alias/i.test(messageOf(error))) throw expandsTooFar(start);
    parsed.problems.push(
      syntaxProblem(messageOf(error), start, "An anchor must come before its alias, in one document."),
    );
    return;
  }
  assertSmall(root, start);
  for (const [prefix, value] of unpack(root, [])) {
    parsed.documents.push({
      value,
      position: (path) => at(locate(document, [...prefix, ...path]).offset),
      spelling(path) {
        const { node } = locate(document, [...prefix, ...path]);
        return isScalar(node) ? node.source : undefined;
      },
    });
  }
}

function unpack(value: unknown, path: FieldPath): [FieldPath, unknown][] {
  if (value === null || value === undefined) return [];
  if (Array.isArray(value)) return value.flatMap((item, index) => unpack(item, [...path, index]));
  if (isRecord(value) && value.kind === "List" && "items" in value) return unpack(value.items, [...path, "items"]);
  return [[path, value]];
}

/** Aliases share structure, so a small text can stand for a huge or endless value. */
function assertSmall(root: unknown, position: Position): void {
  let count = 0;
  const visit = (value: unknown, depth: number): void => {
    if (++count > limits.values || depth > limits.nesting) throw expandsTooFar(position);
    if (typeof value === "object" && value !== null) for (const item of Object.values(value)) visit(item, depth + 1);
  };
  visit(root, 0);
}

function expandsTooFar(position: Position) {
  const what = `has a document that, with its aliases, comes to more than ${limits.values} values or ${limits.nesting} levels, or uses one anchor more than ${limits.aliases} times`;
  return pastLimit(what, "Split the document, and remove aliases that contain other aliases.", position);
}

function syntaxProblem(
  cause: string,
  position: Position,
  fix = "Check the indentation, quotes and brackets, and any space that was pasted from a web page.",
): Problem {
  const message = `${position.file} is not valid YAML or JSON at line ${position.line}.`;
  return { code: "syntax", message, cause: cause.slice(0, 200), fix, ...position };
}
