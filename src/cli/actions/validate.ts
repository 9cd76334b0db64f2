import { invoke } from "../invocation.ts";
import type { CommonOptions } from "../options.ts";
import { counted } from "../render/style.ts";

export function validate(options: CommonOptions): Promise<void> {
  return invoke(options, async (invocation) => {
    const { expansions } = await invocation.load();
    if (options.json) invocation.printJson({ manifests: expansions.length, problems: [] });
    else invocation.print(`${counted(expansions.length, "manifest")}, no problems.`);
    return 0;
  });
}
