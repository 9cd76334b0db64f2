import type { z } from "zod";
import type { Problem } from "../common/problem.ts";
import type { Scope } from "./scope.ts";
import type { Context } from "./session.ts";
import type { Inputs, Planned } from "./value.ts";

/**
 * What users write. Every door is generated from this, so schemas stay structural: strict objects,
 * arrays, records of strings and scalars, each with a description, and no union of shapes.
 */
export interface Kind<Spec = unknown, Outputs extends object = object, Provided extends Outputs = Outputs> {
  readonly name: string;
  readonly description: string;
  readonly spec: z.ZodType<Spec>;
  readonly outputs: z.ZodObject & z.ZodType<Outputs>;
  /** Offline rules that span fields. Each problem names its `field`. */
  validate?(spec: Spec, name: string): Problem[];
  /** Pure. Adds resources to the scope; returns the outputs, and anything else that other kinds may ask for. */
  expand(spec: Spec, scope: Scope): Inputs<Provided>;
  /** The outputs of an object that no manifest describes. */
  read?(id: string, context: Context): Promise<Planned<Outputs>>;
}

export type Catalog = readonly Kind[];
