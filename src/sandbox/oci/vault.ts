import { type Call, type Routes, show, visible } from "./api/call.ts";
import { notFound } from "./api/errors.ts";
import { list, page } from "./api/paging.ts";

export const vaultRoutes: Routes = {
  "GET /vaults": (call) => list(call, "vault", [], ["wrappingkeyId", "isPrimary"]),
  "GET /vaults/*": (call) => show(call.subject("vault")),
};

/** Each vault has a host of its own, which knows only that vault's keys. */
function keysAtHost({ store, request }: Call) {
  const vault = store.all("vault").find(({ managementEndpoint }) => managementEndpoint === request.url.origin);
  if (!vault) throw notFound();
  return store.all("key").filter(({ vaultId }) => vaultId === vault.id);
}

export const keyRoutes: Routes = {
  "GET /keys"(call) {
    const compartmentId = call.compartment();
    const keys = keysAtHost(call).filter((key) => key.compartmentId === compartmentId);
    const summaries = keys.map(({ keyShape: _, currentKeyVersion: __, ...key }) => ({
      ...visible(key),
      algorithm: "AES",
    }));
    return page(call, summaries);
  },
  "GET /keys/*"(call) {
    const key = keysAtHost(call).find(({ id }) => id === call.segments[0]);
    if (!key) throw notFound();
    return show(key);
  },
};
