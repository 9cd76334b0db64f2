import type { Problem } from "../../common/problem.ts";
import { annotations } from "../../engine/annotations.ts";
import type { Wait } from "../../engine/events.ts";

const consentBy = (annotation: string) => `set the annotation ${annotation} to a word that it has not had before.`;

/** The core words its advice for the command line. Here a flag is an annotation, and retries come by themselves. */
const rewordings: readonly (readonly [RegExp, string])[] = [
  [/apply --adopt \S+|apply with --adopt\./, consentBy(annotations.adopt)],
  [/--allow-replace \S+/, consentBy(annotations.allowReplace)],
  [/ to resume, with a longer --timeout if need be| with --verbose/, ""],
  [/Run the command again/g, "Let the operator retry"],
  [/run the command again/g, "let the operator retry"],
  [/--waive ([\w-]+)/, `the annotation ${annotations.waive}: $1`],
  [/Add that manifest to the files/, "Create it"],
];

export function forOperator<Advice extends Wait | Problem>(advice: Advice): Advice {
  const fix = advice.fix && rewordings.reduce((text, [from, to]) => text.replace(from, to), advice.fix);
  return { ...advice, cause: advice.cause?.slice(0, 2000), fix };
}

/** `not-ours` becomes `NotOurs`. */
export const reasonOf = ({ code }: Problem) => code.replace(/(?:^|-)(.)/g, (_, letter: string) => letter.toUpperCase());

/** A problem of an object that this one refers to begins with that object's name. */
export function describeProblem({ manifest, message, cause, fix }: Problem, ownTitle: string): string {
  return [manifest && manifest !== ownTitle && `${manifest}:`, message, cause, fix].filter(Boolean).join(" ");
}
