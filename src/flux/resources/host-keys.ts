import type { ResourceType } from "../../engine/resource-type.ts";
import { done } from "../../engine/step.ts";
import { hostOf } from "../../git/host.ts";
import { knownHostsFor } from "../../git/ssh-key.ts";
import type { Repository } from "../../git/url.ts";

/** The keys come from the host's API over TLS, which proves more than a scan of its SSH port would. */
export const hostKeys: ResourceType<{ repository: Repository }, object, string, { knownHosts: string }> = {
  name: "git/host-keys",
  readsOnly: true,
  async observe({ repository }, context) {
    const id = `host keys of ${repository.host}`;
    const keys = await context.cached(id, () => hostOf(repository, context).hostKeys());
    return { status: "met", id, state: knownHostsFor(repository.ssh.host, repository.ssh.port, keys) };
  },
  diff: () => [],
  outputs: (knownHosts) => ({ knownHosts }),
  converge: async () => done,
};
