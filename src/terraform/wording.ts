import type { Problem } from "../common/problem.ts";
import { type FieldPath, parseField } from "../manifest/field-path.ts";
import type { Model } from "./model.ts";
import { type Diagnostic, type Path, severities } from "./protocol/messages.ts";
import { type Shape, shapeUnder, snakeCase } from "./values/shape.ts";

/** For problems whose usual next step is a flag of the command line. */
const fixes: Readonly<Record<string, string>> = {
  internal: "Run it again with TF_LOG_PROVIDER=debug, and report the output as a bug.",
  "secret-not-found": "Add it to secrets in the provider block, or correct the name.",
  "other-manager": "To take it over, import it. Otherwise choose another name or stack.",
};

/** The core words its messages for manifests and the command line. */
const rewordings: readonly (readonly [RegExp, string])[] = [
  [/needs exactly one of ref, id(?!,)/, "needs id"],
  [/one of ref, /, "one of "],
  [/ If a manifest here creates it, write \{ ref: NAME \}\./, ""],
  [/: apply --adopt \S+/, " with an import block."],
  [/ and apply with --adopt/, " and import it"],
  [/--waive ([\w-]+)/, 'waive = ["$1"]'],
  [/--timeout/, "time in the timeouts block"],
];

function keysIn(shape: Shape): string[] {
  if (shape.type === "list" || shape.type === "map") return keysIn(shape.item);
  return shape.type === "object"
    ? Object.values(shape.attributes).flatMap((one) => [one.key, ...keysIn(one.shape)])
    : [];
}

/** A field of the manifest becomes the resource's attribute. Names in quotes, ids and URLs stay as they are. */
function reword(text: string, model: Model | undefined): string {
  const keys = model ? keysIn(model.spec) : [];
  const isField = (path: string) => path.split(".").every((step) => keys.includes(step));
  return rewordings
    .reduce((worded, [from, to]) => worded.replace(from, to), text)
    .replace(/(?<![\w./-])(?:spec|metadata)\.([A-Za-z][\w.[\]]*)/g, (_, field: string) => snakeCase(field))
    .replace(/(?<=^| )[a-z]\w*(\.\w+)*(?=[.,:]?( |$))/g, (path) => (isField(path) ? snakeCase(path) : path));
}

export function diagnosticOf(problem: Problem, severity: keyof typeof severities, model?: Model): Diagnostic {
  const { code, message, cause, fix, field } = problem;
  const detail = [cause && `Cause: ${cause}`, `Fix: ${fixes[code] ?? reword(fix, model)}`, `Code: ${code}`];
  const steps = model && field ? stepsOf(model.resource, attributeField(field)) : [];
  return {
    severity: severities[severity],
    summary: reword(message, model),
    detail: detail.filter(Boolean).join("\n\n"),
    path: steps.length > 0 ? { steps } : undefined,
  };
}

function attributeField(field: string): FieldPath {
  const path = parseField(field);
  if (path[1] === "labels") return ["stack"];
  return path[0] === "spec" || path[0] === "metadata" ? path.slice(1) : path;
}

/** As far as the field exists in the shape. */
function stepsOf(shape: Shape | undefined, [step, ...rest]: FieldPath): Path["steps"] {
  if (step === undefined) return [];
  if (shape?.type === "list" && typeof step === "number") return [{ index: step }, ...stepsOf(shape.item, rest)];
  if (shape?.type === "map") return [{ key: String(step) }, ...stepsOf(shape.item, rest)];
  const attribute = snakeCase(String(step));
  const inner = shape?.type === "object" ? shapeUnder(shape, attribute) : undefined;
  return inner ? [{ attribute }, ...stepsOf(inner, rest)] : [];
}
