import type { Environment } from "../common/environment.ts";
import { type Problem, ProblemError } from "../common/problem.ts";
import { applyPlan, timeoutProblems } from "../engine/apply.ts";
import type { Event } from "../engine/events.ts";
import { type Manifest, manifestKey, manifestTitle } from "../engine/manifest.ts";
import { knownOutputs } from "../engine/outputs.ts";
import { createPlan, hasChanges } from "../engine/plan.ts";
import { type PlanReport, reportPlan } from "../engine/plan-report.ts";
import { openSession, startRun } from "../engine/session.ts";
import { catalog } from "../kinds/catalog.ts";
import { loadDocuments, loadFiles } from "../manifest/load.ts";

export { type Problem, ProblemError } from "../common/problem.ts";
export type { Event } from "../engine/events.ts";
export type { ChangeReport, FieldReport, PlanReport } from "../engine/plan-report.ts";

export type Input = { readonly files: readonly string[] } | { readonly documents: readonly unknown[] };

export interface RunOptions {
  /** Stops the run. Running again resumes. */
  readonly signal?: AbortSignal;
  onEvent?(event: Event): void;
}

export interface PlanRequest extends RunOptions {
  readonly destroy?: boolean;
  /** Manifests, as `Kind/name` or `namespace/Kind/name`, that take over existing objects. */
  readonly adopt?: readonly string[];
  /** Manifests whose objects may be deleted and made anew. */
  readonly allowReplace?: readonly string[];
}

export interface Result {
  readonly ok: boolean;
  readonly changed: number;
  readonly problems: readonly Problem[];
  /** By `Kind/name`. */
  readonly outputs: Readonly<Record<string, Readonly<Record<string, unknown>>>>;
}

export interface Plan extends PlanReport {
  readonly hasChanges: boolean;
  /** Rejects with a ProblemError, and writes nothing, if the plan has problems. */
  apply(options?: RunOptions): Promise<Result>;
}

export interface Project {
  /** Reads and checks. It cannot write. */
  plan(request?: PlanRequest): Promise<Plan>;
  /** Closes the sockets. */
  close(): Promise<void>;
}

/** Validates manifests offline, and rejects with a ProblemError that holds every finding. `env` has the credentials. */
export async function load(input: Input, env: Environment = process.env): Promise<Project> {
  const { graph, secrets } =
    "files" in input
      ? await loadFiles(input.files, catalog)
      : loadDocuments(
          input.documents.map((value) => ({ value })),
          catalog,
        );
  // The CLI's manager name, so that a program and the command line can take turns on one stack.
  const session = openSession({ env, manager: "cli", secrets, localAccess: true });
  const start = ({ signal = new AbortController().signal, onEvent = () => {} }: RunOptions) =>
    startRun(session, signal, onEvent);
  const among =
    (titles: readonly string[] = []) =>
    (manifest: Manifest) =>
      titles.includes(manifestTitle(manifest)) || titles.includes(manifestKey(manifest));

  return {
    close: () => session.connections.close(),
    async plan(request = {}) {
      const goal = request.destroy ? "destroy" : "apply";
      const plan = await createPlan(
        graph,
        { goal, mayAdopt: among(request.adopt), mayReplace: among(request.allowReplace) },
        start(request),
      );
      async function apply(options: RunOptions = {}): Promise<Result> {
        if (plan.problems.length > 0) throw new ProblemError(...session.redactor.redactData(plan.problems));
        const outcome = await applyPlan(plan, start(options));
        const problems = [...outcome.problems, ...timeoutProblems(outcome)];
        const outputs = goal === "apply" ? knownOutputs(graph, outcome.knowledge) : {};
        return session.redactor.redactData({ ok: outcome.complete, changed: outcome.changed, problems, outputs });
      }
      return { ...session.redactor.redactData(reportPlan(plan)), hasChanges: hasChanges(plan), apply };
    },
  };
}
