import { z } from "zod";
import { applyPlan } from "../../src/engine/apply.ts";
import { diffFields } from "../../src/engine/diff.ts";
import { sameOwner } from "../../src/engine/marker.ts";
import { createPlan } from "../../src/engine/plan.ts";
import { reference } from "../../src/engine/reference.ts";
import { openSession, startRun } from "../../src/engine/session.ts";
import { Value } from "../../src/engine/value.ts";
import { loadDocuments } from "../../src/manifest/load.ts";

/** A cloud in memory with one kind, `Thing`, for testing the engine alone. `overrides` replace its type's methods. */
export function fakeCloud(overrides = () => ({})) {
  const objects = new Map();
  const writes = [];
  const events = [];
  const base = {
    name: "fake/thing",
    async observe({ name }, { marker }) {
      const state = objects.get(name);
      if (!state) return { status: "absent" };
      return {
        status: sameOwner(state.marker, marker) ? "ours" : "foreign",
        id: name,
        state,
        owner: state.marker,
        grantedAt: state.grantedAt,
      };
    },
    diff: ({ desired, current }) => diffFields(desired, current, ["zone"]),
    outputs: ({ serial }) => ({ serial }),
    async converge({ address: { name }, desired, current }, { marker }) {
      writes.push(`${current ? "update" : "create"} ${name}`);
      objects.set(name, { serial: writes.length, grantedAt: Date.now(), ...current, ...desired, marker });
      return { status: "done" };
    },
    async remove({ name }) {
      writes.push(`delete ${name}`);
      objects.delete(name);
      return { status: "done" };
    },
  };
  const type = { ...base, ...overrides(base) };
  const kind = {
    name: "Thing",
    description: "",
    spec: z.strictObject({
      needs: z.array(reference("", { kinds: ["Thing"] })).default([]),
      size: z.int().optional(),
      zone: z.string().optional(),
    }),
    outputs: z.strictObject({ serial: z.int() }),
    expand({ needs, size, zone }, scope) {
      const { name } = scope.manifest;
      const serials = Value.list(needs.map((need) => scope.referenced(["Thing"], need).get("serial")));
      const resource = scope.add(type, {
        part: "thing",
        label: `thing ${name}`,
        address: { name },
        desired: { size, zone, serials },
      });
      return { serial: resource.output("serial") };
    },
  };

  async function run(documents, { manager = "cli", signal = new AbortController().signal, listener, ...options } = {}) {
    const { graph, secrets } = loadDocuments(
      documents.map((value) => ({ value })),
      [kind],
    );
    const session = openSession({ env: {}, manager, secrets, localAccess: false });
    const current = startRun(session, signal, (event) => {
      events.push(event);
      listener?.(event);
    });
    const plan = await createPlan(graph, { goal: "apply", ...options }, current);
    return { plan, outcome: plan.problems.length === 0 ? await applyPlan(plan, current) : undefined };
  }

  return { objects, writes, events, kind, run };
}

export const thing = (name, { needs = [], annotations, ...spec } = {}) => ({
  apiVersion: "garboard.dev/v1alpha1",
  kind: "Thing",
  metadata: { name, annotations },
  spec: { needs: needs.map((ref) => ({ ref })), ...spec },
});
