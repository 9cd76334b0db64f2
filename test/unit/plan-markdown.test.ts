import { expect, test } from "vitest";
import { renderPlanMarkdown } from "../../src/cli/render/plan-markdown.ts";
import { reportPlan } from "../../src/engine/plan-report.ts";
import { fakeCloud, thing } from "../support/fake-cloud.ts";

test("a plan as Markdown keeps a user's text inside its code block", async () => {
  const { plan } = await fakeCloud().run([thing("a", { zone: "``` <b>@team" })]);
  expect(renderPlanMarkdown(reportPlan(plan))).toBe(
    [
      "### Garboard plan",
      "",
      "**Plan: 1 to create.**",
      "",
      "````diff",
      "Thing/a",
      "+   create thing a",
      "      zone: ``` <b>@team",
      "      serials: []",
      "````",
    ].join("\n"),
  );
});
