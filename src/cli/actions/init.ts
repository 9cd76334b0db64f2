import { writeFile } from "node:fs/promises";
import { suggest } from "../../common/nearest.ts";
import { messageOf } from "../../common/problem.ts";
import { catalog } from "../../kinds/catalog.ts";
import { type Question, starters } from "../../kinds/starters.ts";
import { loadDocuments } from "../../manifest/load.ts";
import { toYaml } from "../../manifest/write.ts";
import { invoke } from "../invocation.ts";
import { ask, hasTerminal } from "../prompt.ts";
import { usageProblem } from "../targets.ts";

type Flags = Readonly<Record<string, string | undefined>>;

export function init({ out = "-", ...flags }: Flags): Promise<void> {
  return invoke({}, async (invocation) => {
    const clouds = Object.keys(starters);
    const cloud = await answer({ flag: "cloud", prompt: `The kind of cluster (${clouds.join(" or ")})` }, flags);
    const [, starter] = Object.entries(starters).find(([name]) => name === cloud.toLowerCase()) ?? [];
    if (!starter) throw usageProblem(`"${cloud}" is not a kind of cluster.`, suggest(cloud, clouds));
    const asked = ["cloud", ...starter.questions.map(({ flag }) => flag)];
    const unused = Object.keys(flags).find((flag) => flags[flag] !== undefined && !asked.includes(flag));
    if (unused) throw usageProblem(`--${unused} has no effect for ${cloud}.`, "Remove it.");

    const answers: Record<string, string> = {};
    for (const question of starter.questions) answers[question.flag] = await answer(question, flags);
    const documents = starter.documents(answers);
    // Throws the same findings as `validate`, so that a file is written only if it is valid.
    loadDocuments(
      documents.map((value) => ({ value })),
      catalog,
    );
    if (out === "-") {
      invocation.print(toYaml(documents).trimEnd());
      return 0;
    }
    await writeFile(out, toYaml(documents), { flag: "wx" }).catch((error: unknown) => {
      throw usageProblem(
        `${out} was not written: ${messageOf(error)}.`,
        "Name a file that does not exist yet with --out.",
      );
    });
    invocation.tell(`Wrote ${out}. Rehearse it with \`garboard apply -f ${out} --sandbox\`, then drop --sandbox.`);
    return 0;
  });
}

async function answer({ flag, prompt, fallback }: Question, flags: Flags): Promise<string> {
  const typed = flags[flag] ?? (hasTerminal() ? await ask(`${prompt}${fallback ? ` [${fallback}]` : ""}: `) : "");
  if (typed === undefined) throw usageProblem("Nothing was written.", "Run it again and answer the questions.");
  const value = typed.trim() || fallback;
  if (value === undefined) throw usageProblem(`An answer is missing. ${prompt}?`, `Give it with --${flag}.`);
  return value;
}
