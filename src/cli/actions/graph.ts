import { invoke } from "../invocation.ts";
import type { CommonOptions } from "../options.ts";
import { renderGraph } from "../render/graph.ts";

export interface GraphOptions extends CommonOptions {
  readonly format: "mermaid" | "dot";
}

export function graph(options: GraphOptions): Promise<void> {
  return invoke(options, async (invocation) => {
    invocation.print(renderGraph(await invocation.load(), options.format));
    return 0;
  });
}
