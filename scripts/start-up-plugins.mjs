// Most of a short command's time goes to loading code. Each of these keeps some out that would never run.
import { dirname } from "node:path";

// `import { z }` defeats tree shaking, and zod's translations are a large part of what every command would parse.
const englishOnly = {
  name: "zod in English only",
  setup(bundler) {
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    }));
  },
};

// undici's entry point also runs fetch, WebSocket, caches and mocks. This is the part of it that the transport needs.
const dispatchersOnly = {
  name: "undici's dispatchers only",
  setup(bundler) {
    bundler.onResolve({ filter: /^undici$/ }, ({ importer }) =>
      /src.net.pool\.ts$/.test(importer) ? { path: importer, namespace: "dispatchers" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "dispatchers" }, ({ path }) => ({
      resolveDir: dirname(path),
      contents: `
        import connect from "undici/lib/api/api-connect.js";
        import request from "undici/lib/api/api-request.js";
        import Dispatcher from "undici/lib/dispatcher/dispatcher.js";
        Object.assign(Dispatcher.prototype, { connect, request });
        export { default as Agent } from "undici/lib/dispatcher/agent.js";
        export { default as ProxyAgent } from "undici/lib/dispatcher/proxy-agent.js";`,
    }));
  },
};

export const startUpPlugins = [englishOnly, dispatchersOnly];
