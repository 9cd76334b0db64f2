import { isFields, type KubeObject } from "./api.ts";
import { badRequest } from "./errors.ts";

export type Filter = (object: KubeObject) => boolean;

const terms = (selector: string | null) => (selector ? selector.split(/,(?![^(]*\))/).map((term) => term.trim()) : []);

function labelFilter(term: string): Filter {
  const [, absent, key] = /^(!?)\s*([-\w./]+)$/.exec(term) ?? [];
  if (key) return ({ metadata }) => (metadata.labels?.[key] === undefined) === Boolean(absent);
  const [, name, operator, operand = ""] =
    /^([-\w./]+)\s*(==|!=|=)\s*([-\w.]*)$/.exec(term) ?? /^([-\w./]+)\s+(in|notin)\s*\((.*)\)$/.exec(term) ?? [];
  if (!name) throw badRequest(`unable to parse requirement: "${term}"`);
  const values: unknown[] = operand.split(",").map((value) => value.trim());
  return ({ metadata }) => values.includes(metadata.labels?.[name]) !== (operator === "!=" || operator === "notin");
}

const selectableFields: Record<string, RegExp> = {
  Event: /^(involvedObject\.\w+|reason|type)$/,
  Namespace: /^status\.phase$/,
  Pod: /^(status\.phase|spec\.(nodeName|serviceAccountName))$/,
  Secret: /^type$/,
};

function fieldFilter(kind: string, term: string): Filter {
  const [, field = term, operator, wanted] = /^([\w.]+)(==|!=|=)(.*)$/.exec(term) ?? [];
  if (!/^metadata\.name(space)?$/.test(field) && !selectableFields[kind]?.test(field)) {
    throw badRequest(`field label not supported: ${field}`);
  }
  return (object) => {
    const value = field.split(".").reduce<unknown>((at, name) => (isFields(at) ? at[name] : undefined), object);
    return ((value ?? "") === wanted) !== (operator === "!=");
  };
}

export function selection(kind: string, query: URLSearchParams): Filter {
  const filters = [
    ...terms(query.get("labelSelector")).map(labelFilter),
    ...terms(query.get("fieldSelector")).map((term) => fieldFilter(kind, term)),
  ];
  return (object) => filters.every((filter) => filter(object));
}
