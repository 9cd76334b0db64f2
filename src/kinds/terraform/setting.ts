/** An attribute of the provider block. */
export interface Setting {
  readonly description: string;
  /** Where the value comes from when the block has none, first to last. */
  readonly variables: readonly string[];
  readonly type?: "string" | "bool";
  readonly sensitive?: boolean;
}

/** The spellings that Go, and so other providers, take for true. */
export const isOn = (value: string | undefined) => /^(1|t|true)$/i.test(value ?? "");
