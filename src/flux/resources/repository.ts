import { passed } from "../../engine/check.ts";
import type { ResourceType } from "../../engine/resource-type.ts";
import { done } from "../../engine/step.ts";
import { hostOf } from "../../git/host.ts";
import { type Repository, repositoryId, repositoryTitle } from "../../git/url.ts";

type Named = { repository: Repository };

/** Whatever uses the repository takes it from here, so a bad token or URL is reported once, by its cause. */
export const repositoryAccess: ResourceType<Named, object, Repository, Named> = {
  name: "git/repository",
  readsOnly: true,
  async observe({ repository }, context) {
    await hostOf(repository, context).confirmAccess();
    return { status: "met", id: `git ${repositoryId(repository)}`, state: repository };
  },
  diff: () => [],
  outputs: (repository) => ({ repository }),
  check: async ({ current }) => (current ? [passed(`the token is accepted for ${repositoryTitle(current)}`)] : []),
  converge: async () => done,
};
