import { ProblemError } from "../../common/problem.ts";
import { failed, passed } from "../../engine/check.ts";
import type { ResourceType } from "../../engine/resource-type.ts";
import { done } from "../../engine/step.ts";
import { notKnown } from "../../engine/value.ts";
import type { KubeObject } from "../../kube/object.ts";
import type { InstallOptions } from "../install/options.ts";
import { loadRelease } from "../install/release.ts";
import { renderComponents } from "../install/render.ts";

type Objects = readonly KubeObject[];

/** The rendered components. A release that cannot be had fails a check, so it stops an apply but never a destroy. */
export const release: ResourceType<{ options: InstallOptions }, object, Objects | ProblemError, { objects: Objects }> =
  {
    name: "flux/release",
    readsOnly: true,
    async observe({ options }, context) {
      const id = `flux release ${options.version}`;
      const state = await context.session
        .shared(id, () => loadRelease(options.version, context))
        .then((files) => renderComponents(files, options))
        .catch((error: unknown) => (error instanceof ProblemError ? error : Promise.reject(error)));
      return { status: "met", id, state };
    },
    diff: () => [],
    outputs: (state) => ({ objects: state instanceof ProblemError ? notKnown : state }),
    async check({ current, goal }) {
      if (goal === "destroy") return [];
      const name = "the Flux release is available and verified";
      return current instanceof ProblemError
        ? current.problems.map((problem) => failed(name, problem))
        : [passed(name)];
    },
    converge: async () => done,
  };
