import { messageOf } from "../common/problem.ts";
import { catalog } from "../kinds/catalog.ts";
import { serve } from "./protocol/server.ts";
import { createProvider } from "./provider.ts";

// Loading this module starts the provider. It is the entry of the single executable too, so it has no top-level await.
serve(createProvider(catalog, process.env), process.env).catch((error: unknown) => {
  process.stderr.write(`${messageOf(error)}\n`);
  process.exit(1);
});
