import type { Problem } from "../../common/problem.ts";
import type { Run } from "../../engine/session.ts";
import type { Model } from "../model.ts";
import type { Notes } from "../notes.ts";
import type { TfObject } from "../values/value.ts";
import type { Claims } from "./claims.ts";
import type { Surveys } from "./survey.ts";

/** What one call for one resource works with. */
export interface Operation {
  readonly model: Model;
  readonly notes: Notes;
  /** Undefined while a setting of the provider, or a secret, is not known yet. */
  readonly run: Run | undefined;
  readonly surveys: Surveys;
  readonly claims: Claims;
  warn(...problems: readonly Problem[]): void;
}

export interface Connected extends Operation {
  readonly run: Run;
}

export interface Result {
  /** Null for a resource that does not exist. */
  readonly state: TfObject | null;
  readonly notes?: Notes;
  /** The attributes whose change forces a replacement. */
  readonly replace?: readonly string[];
}

export const isConnected = (operation: Operation): operation is Connected => operation.run !== undefined;
export const waivedIn = ({ waive }: TfObject) =>
  Array.isArray(waive) ? waive.filter((code) => typeof code === "string") : [];
