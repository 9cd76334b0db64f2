import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { kindsPage, problemsPage } from "../../scripts/reference-pages.ts";
import { catalog } from "../../src/kinds/catalog.ts";
import { fieldsOf } from "../../src/manifest/field-reference.ts";
import { loadFiles } from "../../src/manifest/load.ts";
import { parseSource } from "../../src/manifest/parse.ts";
import { validateDocument } from "../../src/manifest/validate.ts";
import { scenarios } from "../support/scenarios.ts";

const pages = [
  "README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const textOf = (page) => readFileSync(page, "utf8");

test("the generated pages are fresh; `npm run docs` rewrites them", async () => {
  await expect(kindsPage()).toMatchFileSnapshot("../../docs/kinds.md");
  await expect(problemsPage()).toMatchFileSnapshot("../../docs/problems.md");
});

test("every field and output is described", () => {
  const fields = catalog.flatMap((kind) =>
    [...fieldsOf(kind.spec), ...fieldsOf(kind.outputs)].map((field) => ({ ...field, kind })),
  );
  expect(fields.filter(({ description }) => !description).map(({ kind, path }) => `${kind.name}.${path}`)).toEqual([]);
});

test("every manifest in the manual is valid", () => {
  const blocks = pages.flatMap((file) =>
    [...textOf(file).matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => ({ file, text })),
  );
  const parsed = blocks.map(parseSource);
  // A page may show part of a spec, or refer to a manifest that it does not show.
  const whole = parsed
    .flatMap(({ documents }) => documents)
    .filter(({ value }) => /^(garboard.dev\/.*|v1)$/.test(value.apiVersion));
  const ours = whole.filter(({ value }) => value.apiVersion !== "v1" || value.kind === "Secret");
  expect(ours.length).toBeGreaterThan(5);
  expect(
    [...parsed, ...ours.map((document) => validateDocument(document, catalog))].flatMap(({ problems }) => problems),
  ).toEqual([]);
});

test.each(scenarios.flatMap(({ files }) => files))("%s is valid", async (file) => {
  expect((await loadFiles([file], catalog)).graph.resources.length).toBeGreaterThan(0);
});

test("every link in the manual leads somewhere", () => {
  const anchorsOf = (page) =>
    [...textOf(page).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap((page) =>
    [...textOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});
