import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { kindsPage, problemsPage } from "../../scripts/reference-pages.ts";
import { catalog } from "../../src/kinds/catalog.ts";
import { fieldsOf } from "../../src/manifest/field-reference.ts";
import { loadFiles } from "../../src/manifest/load.ts";
import { pages } from "../support/manual.ts";
import { scenarios } from "../support/scenarios.ts";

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
