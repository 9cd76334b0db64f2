import { type Fields, isFields } from "./api.ts";

/**
 * An object as a flat map from path to value, which turns merging and ownership into set operations.
 * The steps of a path are those of FieldsV1: `f:NAME`, `k:{KEY}` in a keyed list, `v:VALUE` in a set.
 */
export type Leaves = Map<string, unknown>;

export const separator = "\0";

const listKeys = new Map([
  ["containers", ["name"]],
  ["initContainers", ["name"]],
  ["env", ["name"]],
  ["volumes", ["name"]],
  ["volumeMounts", ["mountPath"]],
  ["ownerReferences", ["uid"]],
  ["ports", ["containerPort", "port"]],
]);

/** A step for each item of a list that merges item by item. Any other list is one value. */
function itemSteps(name: string, items: unknown[]): string[] | undefined {
  if (name === "finalizers") return items.map((item) => `v:${JSON.stringify(item)}`);
  const key = listKeys.get(name)?.find((field) => items.every((item) => isFields(item) && field in item));
  if (!key) return undefined;
  const steps = (items as Fields[]).map((item) => `k:${JSON.stringify({ [key]: item[key] })}`);
  return new Set(steps).size === steps.length ? steps : undefined;
}

function children(value: unknown, step: string): [string, unknown][] {
  if (isFields(value)) return Object.entries(value).map(([name, child]) => [`f:${name}`, child]);
  if (!Array.isArray(value)) return [];
  return itemSteps(step.slice(2), value)?.map((itemStep, at) => [itemStep, value[at]]) ?? [];
}

export function flatten(value: unknown, steps: string[] = [], leaves: Leaves = new Map()): Leaves {
  const below = children(value, steps.at(-1) ?? "").filter(([, child]) => child !== undefined && child !== null);
  for (const [step, child] of below) flatten(child, [...steps, step], leaves);
  if (below.length === 0 && steps.length > 0) leaves.set(steps.join(separator), isFields(value) ? {} : value);
  return leaves;
}

type Tree = Map<string, unknown>;

function assemble(node: unknown): unknown {
  if (!(node instanceof Map)) return node;
  const entries = [...(node as Tree)];
  if (entries.some(([step]) => !step.startsWith("f:"))) return entries.map(([, child]) => assemble(child));
  return Object.fromEntries(entries.map(([step, child]) => [step.slice(2), assemble(child)]));
}

export const isEmpty = (value: unknown) => typeof value === "object" && Object.keys(value ?? {}).length === 0;

export function unflatten(leaves: Iterable<[string, unknown]>): Fields {
  const root: Tree = new Map();
  for (const [path, value] of leaves) {
    const steps = path.split(separator);
    const last = steps.pop() ?? "";
    let node = root;
    for (const step of steps) {
      if (!(node.get(step) instanceof Map)) node.set(step, new Map());
      node = node.get(step) as Tree;
    }
    if (!(isEmpty(value) && node.get(last) instanceof Map)) node.set(last, value);
  }
  return assemble(root) as Fields;
}

/** Lays one object over another, merging keyed lists such as `containers` item by item. */
export const overlay = (base: Fields, top: Fields) => unflatten([...flatten(base), ...flatten(top)]);
