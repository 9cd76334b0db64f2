import type { Environment } from "../common/environment.ts";
import { distinctProblems, type Problem, ProblemError, problemsOf } from "../common/problem.ts";
import type { Catalog } from "../engine/kind.ts";
import { type Call, Connection, providerShape } from "./connection.ts";
import { converge, destroy } from "./lifecycle/apply.ts";
import { importById, readDataSource } from "./lifecycle/existing.ts";
import { type Connected, isConnected, type Operation, type Result } from "./lifecycle/operation.ts";
import { plan } from "./lifecycle/plan.ts";
import { refresh } from "./lifecycle/refresh.ts";
import { stateVersion, upgradeState } from "./lifecycle/upgrade.ts";
import { validate } from "./lifecycle/validate.ts";
import { type Model, Models } from "./model.ts";
import { readNotes, writeNotes } from "./notes.ts";
import type { Handlers, Request } from "./protocol/messages.ts";
import { schemaOf } from "./protocol/schema.ts";
import type { TfObject } from "./values/value.ts";
import { fromWire, toWire } from "./values/wire.ts";
import { diagnosticOf } from "./wording.ts";

type Start = Pick<Call, "model" | "notes" | "warnings">;

/** The protocol's calls, for every kind of the catalog. */
export function createProvider(catalog: Catalog, env: Environment): Handlers {
  const models = new Models(catalog);
  const connection = new Connection();

  /** Turns what the work throws into diagnostics, which go out with the `fallback` reply. */
  async function answer(work: (warnings: Problem[]) => object | Promise<object>, model?: Model, fallback?: object) {
    const warnings: Problem[] = [];
    const errors: Problem[] = [];
    const reply = await (async () => work(warnings))().catch((error: unknown) => {
      errors.push(...problemsOf(error));
      return fallback;
    });
    const show = (problems: Problem[], severity: "error" | "warning") =>
      connection.redact(distinctProblems(problems)).map((problem) => diagnosticOf(problem, severity, model));
    return { ...reply, diagnostics: [...show(errors, "error"), ...show(warnings, "warning")] };
  }

  const typed =
    (work: (request: Request, start: Start) => object | Promise<object>, fallback?: (request: Request) => object) =>
    async (request: Request) => {
      const model = models.named(request.type);
      const start = (warnings: Problem[]) => ({ model, notes: readNotes(request.notes), warnings });
      return answer((warnings) => work(request, start(warnings)), model, fallback?.(request));
    };

  return {
    GetProviderSchema: async () => schemas(models),
    ValidateProviderConfig: async () => ({}),
    ValidateDataResourceConfig: async () => ({}),
    ConfigureProvider: (request) =>
      answer(() => {
        connection.configure(fromWire(providerShape, request.config) ?? {}, env);
        return {};
      }),
    async StopProvider() {
      connection.stop();
      return {};
    },

    ValidateResourceConfig: typed(({ config, client }, { model }) =>
      validate(model, fromWire(model.resource, config) ?? {}, client?.writeOnly === true),
    ),
    UpgradeResourceState: typed(({ type, version = 0, stored }, { model }) => ({
      state: toWire(model.resource, upgradeState(type, version, stored?.json)),
    })),
    ReadResource: typed(async (request, start) => {
      const state = fromWire(start.model.resource, request.state);
      // Without its write-only secrets nothing can be read. The plan has them, and looks for drift itself.
      if (!state || connection.withheld(start.notes).length > 0) return request;
      const call = { ...start, phase: "read", settings: state } as const;
      return encoded(start.model, await connection.perform(call, (operation) => refresh(operation, state)));
    }),
    PlanResourceChange: typed(async (request, start) => {
      const [prior, config] = decoded(start.model, request);
      if (!config) return encoded(start.model, { state: null, notes: start.notes });
      const call = { ...start, phase: "read", settings: config, config } as const;
      return encoded(start.model, await connection.perform(call, (operation) => plan(operation, prior, config)));
    }),
    ApplyResourceChange: typed(
      async (request, start) => {
        const [prior, config, planned] = decoded(start.model, request);
        const phase = planned ? (prior ? "update" : "create") : "delete";
        const call = { ...start, phase, settings: planned ?? prior, config } as const;
        const result = await connection.perform(call, (operation) =>
          planned ? converge(connected(operation), planned, !prior) : destroy(connected(operation), prior ?? {}),
        );
        return encoded(start.model, result);
      },
      // A change that failed leaves the state as it was. After a create that is none, so nothing is tainted.
      ({ prior, notes }) => ({ state: prior, notes }),
    ),
    ImportResourceState: typed(async ({ type, id = "" }, start) => {
      const call = { ...start, phase: "read", settings: null } as const;
      const result = await connection.perform(call, (operation) => importById(connected(operation), id));
      return { instances: [{ type, ...encoded(start.model, result) }] };
    }),
    ReadDataSource: typed(async (request, start) => {
      const shape = start.model.dataSource ?? start.model.outputs;
      const id = String(fromWire(shape, request.config)?.id);
      const call = { ...start, phase: "read", settings: null } as const;
      const state = await connection.perform(call, (operation) => readDataSource(connected(operation), shape, id));
      return { state: toWire(shape, state) };
    }),
  };
}

function schemas({ all }: Models): object {
  const dataSources = all.flatMap(({ type, dataSource, kind }) =>
    dataSource ? [[type, schemaOf(dataSource, `The outputs of an existing ${kind.name}, whoever made it.`)]] : [],
  );
  return {
    provider: schemaOf(providerShape, "The cloud and the credential."),
    resources: Object.fromEntries(
      all.map(({ type, resource, kind }) => [type, schemaOf(resource, kind.description, stateVersion)]),
    ),
    dataSources: Object.fromEntries(dataSources),
    abilities: { schemaMayBeCached: true },
  };
}

function decoded({ resource }: Model, { prior, config, planned }: Request) {
  return [prior, config, planned].map((value) => fromWire(resource, value)) as [Slot, Slot, Slot];
}

type Slot = TfObject | null;

function encoded({ resource }: Model, { state, notes = {}, replace = [] }: Result): object {
  const paths = replace.map((attribute) => ({ steps: [{ attribute }] }));
  return { state: toWire(resource, state), notes: writeNotes(notes), replace: paths };
}

function connected(operation: Operation): Connected {
  if (isConnected(operation)) return operation;
  throw new ProblemError({
    code: "provider-not-known",
    message: "A setting of the provider block is not known yet, so nothing can be read.",
    fix: "Apply what that setting comes from first, with -target.",
  });
}
