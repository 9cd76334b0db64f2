import type { Context } from "../../engine/session.ts";
import { renderOperator } from "../install/operator.ts";
import { loadOperatorRelease, loadRelease } from "../install/release.ts";
import { renderComponents } from "../install/render.ts";
import type { Spec } from "../spec/schema.ts";
import { prerequisite } from "./prerequisite.ts";

type Address = { readonly options: Spec["flux"] };

export const release = prerequisite({
  name: "flux/release",
  claim: "the Flux release is available and verified",
  async load({ options }: Address, context: Context) {
    const { version } = options;
    return renderComponents(
      await context.session.shared(`flux release ${version}`, () => loadRelease(version, context)),
      options,
    );
  },
});

export const operatorRelease = prerequisite({
  name: "flux/operator-release",
  claim: "the Flux Operator release is available and verified",
  async load({ options }: Address, context: Context) {
    const { version } = options.operator;
    const files = await context.session.shared(`flux operator ${version}`, () => loadOperatorRelease(version, context));
    return renderOperator(files, options);
  },
});
