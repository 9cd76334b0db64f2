import type { Catalog } from "../engine/kind.ts";

/** Every kind. This is the only place where clouds and Flux meet. */
export const catalog: Catalog = [];
