import { distinctProblems, type Problem, problemsOf } from "../common/problem.ts";
import { type Check, undecided } from "./check.ts";
import { collisions } from "./collisions.ts";
import { type Decision, decideApply, decideDestroy, type ResolvedInputs, replaceRefused } from "./decide.ts";
import type { Graph } from "./graph.ts";
import { type OutputRecord, observedOutputs, resolveInputs } from "./outputs.ts";
import { type Reader, readerFor, visitInOrder } from "./reader.ts";
import type { Resource } from "./resource.ts";
import type { Context, Run } from "./session.ts";
import { findStrays } from "./strays.ts";
import { type Knowledge, type Value, whenKnown } from "./value.ts";

export type Goal = "apply" | "destroy";

export interface PlanOptions {
  readonly goal: Goal;
  /** Problem codes whose failed checks count as warnings. The guards at each write still hold. */
  readonly waived?: readonly string[];
}

export interface Change extends Decision {
  readonly resource: Resource;
  /** Set when destroy leaves it to the removal of the object that holds it. */
  readonly goesWith?: Resource;
  /** Marked as ours, and no longer asked for. */
  readonly stray?: boolean;
  /** It could not be decided, so `action` is a guess and the plan has a problem. */
  readonly undecided?: boolean;
  readonly place?: string;
}

export interface Plan {
  readonly goal: Goal;
  readonly graph: Graph;
  /** In dependency order, then the strays. */
  readonly changes: readonly Change[];
  readonly checks: readonly Check[];
  /** Any of these forbids an apply. */
  readonly problems: readonly Problem[];
  /** Outputs as they will be after the plan is applied, as far as that is known. */
  readonly expected: Knowledge;
}

/** Observes everything, then runs every check. It cannot write. */
export function createPlan(graph: Graph, options: PlanOptions, run: Run): Promise<Plan> {
  return new Planner(graph, options, run).plan();
}

class Planner {
  readonly #graph: Graph;
  readonly #goal: Goal;
  readonly #waived: readonly string[];
  readonly #run: Run;
  readonly #read: Reader;
  readonly #changes = new Map<Resource, Change>();
  readonly #outputs = new Map<Resource, OutputRecord | undefined>();
  readonly #problems = new Map<Resource, Problem[]>();
  readonly #doubts: Check[] = [];
  readonly #expected: Knowledge = (resource) => this.#outputs.get(resource);

  constructor(graph: Graph, { goal, waived = [] }: PlanOptions, run: Run) {
    this.#waived = waived;
    this.#graph = graph;
    this.#goal = goal;
    this.#run = run;
    this.#read = readerFor(run);
  }

  async plan(): Promise<Plan> {
    const graph = this.#graph;
    await visitInOrder(graph, (resource) => this.#planResource(resource));
    const wanted = graph.resources.flatMap((resource) => this.#changes.get(resource) ?? []);
    // After a failed observation it is not known what is wanted, so nothing can be called a stray.
    const strays = wanted.some((change) => change.undecided) ? [] : await this.#findStrays(wanted);
    const decided = [...wanted, ...strays];
    const removed = decided.filter((change) => change.action === "delete");
    const removing = new Set(removed.flatMap((change) => change.found?.id ?? []));
    const checks = (await Promise.all(decided.map((change) => this.#check(change, removing))))
      .flat()
      .concat(this.#doubts);
    const changes = await Promise.all(decided.map((change) => this.#withPlace(change)));
    this.#run.signal.throwIfAborted();
    const problems = distinctProblems([
      ...[...graph.resources, ...this.#problems.keys()].flatMap((resource) => this.#problems.get(resource) ?? []),
      ...collisions(wanted, this.#expected),
      ...checks.flatMap((check) => (check.status === "failed" ? [check.problem] : [])),
    ]);
    return { goal: this.#goal, graph, changes, checks, problems, expected: this.#expected };
  }

  async #planResource(resource: Resource): Promise<void> {
    const inputs = resolveInputs(resource, this.#expected);
    const goesWith = this.#removedContainer(resource.definition.inside);
    if (goesWith) {
      this.#changes.set(resource, { ...inputs, resource, action: "none", fields: [], goesWith });
      return;
    }
    try {
      const decision = await this.#read(resource, (context) => this.#decide(resource, inputs, context));
      const blind = !whenKnown(inputs.address) && this.#followsUndecided(resource);
      this.#changes.set(resource, { ...decision, resource, undecided: blind });
      if (decision.action === "replace") this.#report(resource, replaceRefused(resource, decision.fields));
    } catch (error) {
      this.#changes.set(resource, { ...inputs, resource, action: "none", fields: [], undecided: true });
      this.#report(resource, error);
    }
  }

  async #decide(resource: Resource, inputs: ResolvedInputs, context: Context): Promise<Decision> {
    const decision = await (this.#goal === "apply" ? decideApply : decideDestroy)(resource, inputs, context);
    const survivor = decision.action === "replace" ? undefined : decision.found;
    // Destroy needs the forecast too: the id of a cluster that is gone still leads to its deploy key.
    const changes = !survivor || (decision.action !== "none" && decision.action !== "delete");
    const forecast = changes ? await resource.type.forecast?.({ ...inputs, current: survivor?.state }, context) : {};
    this.#outputs.set(resource, { ...observedOutputs(resource, { ...decision, found: survivor }), ...forecast });
    return decision;
  }

  #followsUndecided(resource: Resource): boolean {
    return this.#graph.dependencies(resource).some((dependency) => this.#changes.get(dependency)?.undecided);
  }

  #removedContainer(inside: Value<unknown> | undefined): Resource | undefined {
    const containers = (inside?.sources() ?? []).map((source) => this.#changes.get(source));
    const removed = containers.every((change) => change?.action === "delete" || change?.goesWith);
    return removed ? (containers[0]?.goesWith ?? containers[0]?.resource) : undefined;
  }

  #findStrays(wanted: readonly Change[]): Promise<Change[]> {
    return findStrays({
      expansions: this.#graph.expansions,
      wanted,
      knowledge: this.#expected,
      read: this.#read,
      skips: (sweep) => this.#removedContainer(sweep.inside) !== undefined,
      warn: (problem) => this.#doubts.push(undecided("search for dropped objects", problem)),
      report: (resource, error) => this.#report(resource, error),
    });
  }

  async #check(change: Change, removing: ReadonlySet<string>): Promise<Check[]> {
    const { resource, address, desired, action, fields, found } = change;
    if (change.goesWith || this.#problems.has(resource)) return [];
    const proposal = { address, desired, action, fields, current: found?.state, goal: this.#goal, removing };
    const checks = await this.#read(resource, async (context) => resource.type.check?.(proposal, context)).catch(
      (error: unknown) => problemsOf(error).map((problem) => undecided(resource.definition.label, problem)),
    );
    return (checks ?? []).map((check) => {
      if (check.status === "passed") return check;
      const status = this.#waived.includes(check.problem.code) ? "unknown" : check.status;
      return { ...check, status, problem: resource.locate(check.problem) };
    });
  }

  async #withPlace(change: Change): Promise<Change> {
    const { resource, address } = change;
    if (change.undecided || !resource.type.place) return change;
    // A credential that is broken has failed the observation or a check already.
    const place = await this.#read(resource, async (context) => resource.type.place?.(address, context)).catch(
      () => undefined,
    );
    return { ...change, place };
  }

  #report(resource: Resource, error: unknown): void {
    const problems = problemsOf(error).map((problem) => resource.locate(problem));
    this.#problems.set(resource, [...(this.#problems.get(resource) ?? []), ...problems]);
  }
}

export function hasChanges(plan: Plan): boolean {
  return plan.changes.some((change) => change.action !== "none");
}
