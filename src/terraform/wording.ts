import type { Problem } from "../common/problem.ts";
import { type FieldPath, parseField } from "../manifest/field-path.ts";
import type { Model } from "./model.ts";
import { type Diagnostic, type Path, severities } from "./protocol/messages.ts";
import { type Shape, shapeUnder, snakeCase } from "./values/shape.ts";

/** For problems whose usual next step is a flag of the command line. */
const fixes: Readonly<Record<string, string>> = {
  "not-ours": "Choose another name, refer to the existing object by its id, or take it over with an import block.",
  internal: "Run it again with TF_LOG_PROVIDER=debug, and report the output as a bug.",
  "secret-not-found": "Add it to secrets in the provider block, or correct the name.",
  "other-manager": "To take it over, import it. Otherwise choose another name or stack.",
};

/** A manifest's field names in a sentence become those of the resource. */
export function reword(text: string): string {
  return text
    .replace(/(?<![\w./-])(?:spec|metadata)\.([A-Za-z][\w.[\]]*)/g, (_, field: string) => snakeCase(field))
    .replace(/needs exactly one of ref, id(?!,)/, "needs id")
    .replace("one of ref, ", "one of ")
    .replace(/ If a manifest here creates it, write \{ ref: NAME \}\./, "");
}

export function diagnosticOf(problem: Problem, severity: keyof typeof severities, model?: Model): Diagnostic {
  const { code, message, cause, fix, field } = problem;
  const detail = [cause && `Cause: ${cause}`, `Fix: ${fixes[code] ?? reword(fix)}`, `Code: ${code}`];
  const steps = model && field ? stepsOf(model.resource, attributeField(field)) : [];
  return {
    severity: severities[severity],
    summary: reword(message),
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
