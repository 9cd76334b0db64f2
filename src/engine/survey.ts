import { type Problem, problemsOf } from "../common/problem.ts";
import { type Authority, authorityOver, type Goal, type PlanOptions } from "./authority.ts";
import { type Decision, decideApply, decideDestroy, find, type ResolvedInputs, replaceRefused } from "./decide.ts";
import type { Graph } from "./graph.ts";
import type { Manifest } from "./manifest.ts";
import { type OutputRecord, observedOutputs, resolveInputs } from "./outputs.ts";
import type { Change } from "./plan.ts";
import { type Reader, visitInOrder } from "./reader.ts";
import type { Resource } from "./resource.ts";
import type { Context } from "./session.ts";
import { type Knowledge, type Value, whenKnown } from "./value.ts";

/** The first half of a plan: what exists, what each resource needs, and what its outputs will be. */
export class Survey {
  readonly expected: Knowledge = (resource) => this.#outputs.get(resource);
  readonly warnings: Problem[] = [];
  readonly #graph: Graph;
  readonly #options: PlanOptions;
  readonly #read: Reader;
  readonly #changes = new Map<Resource, Change>();
  readonly #outputs = new Map<Resource, OutputRecord>();
  readonly #problems = new Map<Resource, Problem[]>();

  constructor(graph: Graph, options: PlanOptions, read: Reader) {
    this.#graph = graph;
    this.#options = options;
    this.#read = read;
  }

  get goal(): Goal {
    return this.#options.goal;
  }

  async decideAll(): Promise<Change[]> {
    const { resources, dependencies } = this.#graph;
    const needed = new Set(resources.filter(({ manifest }) => this.#options.targets?.(manifest) ?? true));
    for (const resource of needed) for (const dependency of dependencies(resource)) needed.add(dependency);
    await visitInOrder(this.#graph, async (resource) => {
      if (needed.has(resource)) this.#changes.set(resource, await this.#survey(resource));
    });
    return resources.flatMap((resource) => this.#changes.get(resource) ?? []);
  }

  /** The object that the value comes from, if this run deletes it, be it for good or to replace it. */
  removedContainer(inside: Value<unknown> | undefined): Resource | undefined {
    const containers = (inside?.sources() ?? []).map((source) => this.#changes.get(source));
    const goes = (change?: Change) => change?.goesWith || change?.action === "delete" || change?.action === "replace";
    return containers.every(goes) ? (containers[0]?.goesWith ?? containers[0]?.resource) : undefined;
  }

  /** Whether the value comes from an object of this manifest that a destroy leaves as not ours. So is all that it holds. */
  isPassedOver(inside: Value<unknown> | undefined, manifest: Manifest): boolean {
    const own = (inside?.sources() ?? []).filter((source) => source.manifest === manifest);
    const isLeft = (change?: Change) => change?.found?.status === "foreign" && change.action === "none";
    return this.goal === "destroy" && own.some((source) => isLeft(this.#changes.get(source)));
  }

  report(resource: Resource, error: unknown): void {
    const problems = problemsOf(error).map((problem) => resource.locate(problem));
    this.#problems.set(resource, [...(this.#problems.get(resource) ?? []), ...problems]);
  }

  hasFailed(resource: Resource): boolean {
    return this.#problems.has(resource);
  }

  /** In the graph's order, whichever answer came first. */
  problems(): Problem[] {
    return this.#graph.resources.flatMap((resource) => this.#problems.get(resource) ?? []);
  }

  async #survey(resource: Resource): Promise<Change> {
    const inputs = resolveInputs(resource, this.expected);
    const authority = authorityOver(resource.manifest, this.#options);
    const untouched: Change = { ...inputs, resource, authority, action: "none", fields: [] };
    const container = this.removedContainer(resource.definition.inside);
    if (container && this.#options.goal === "destroy") return { ...untouched, goesWith: container };
    if (this.isPassedOver(resource.definition.inside, resource.manifest)) return untouched;
    try {
      const decision = await this.#read(resource, (context) =>
        this.#decide(resource, inputs, authority, !container, context),
      );
      const refused = decision.action === "replace" && !authority.replaces && !authority.held && !decision.managedBy;
      if (refused) this.report(resource, replaceRefused(resource, decision.fields));
      const blind = this.#graph.dependencies(resource).some((dependency) => this.#changes.get(dependency)?.undecided);
      return { ...decision, resource, authority, undecided: blind && !whenKnown(inputs.address) };
    } catch (error) {
      this.report(resource, error);
      return { ...untouched, undecided: true };
    }
  }

  async #decide(
    resource: Resource,
    inputs: ResolvedInputs,
    authority: Authority,
    survives: boolean,
    context: Context,
  ): Promise<Decision> {
    const found = survives ? await find(resource, inputs.address, context) : undefined;
    const decide = this.#options.goal === "apply" ? decideApply : decideDestroy;
    const decision = decide(resource, inputs, found, authority, context);
    // A held object stays as it is, whatever its manifest says by now.
    const stays = authority.held !== undefined || decision.managedBy !== undefined;
    const survivor = decision.action === "replace" && !stays ? undefined : found;
    // Destroy needs the forecast too: the id of a cluster that is gone still leads to its deploy key.
    const changes = !survivor || (decision.action !== "none" && decision.action !== "delete" && !stays);
    const forecast = changes ? await resource.type.forecast?.({ ...inputs, current: survivor?.state }, context) : {};
    this.#outputs.set(resource, { ...observedOutputs(resource, { ...decision, found: survivor }), ...forecast });
    return decision;
  }
}
