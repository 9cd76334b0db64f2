import type { HostedRepository } from "../git/forge.ts";
import { ok, type Routes } from "../git/rest.ts";
import { type Call, failure, page, unlessUser } from "./responses.ts";

const protection = {
  required_pull_request_reviews: { required_approving_review_count: 1 },
  enforce_admins: { enabled: true },
  allow_force_pushes: { enabled: false },
  lock_branch: { enabled: false },
};

export function branchRoutes(call: Call, { storage, lockedBranch, path }: HostedRepository): Routes {
  async function branches() {
    return (await storage.branches()).map(({ name, sha }) => {
      const enabled = name === lockedBranch;
      return { name, commit: { sha }, protected: enabled, protection: { enabled } };
    });
  }
  const find = async (name: string) => (await branches()).find((branch) => branch.name === name);
  const missing = () => failure(404, "Branch not found");
  const rule = {
    type: "pull_request",
    parameters: protection.required_pull_request_reviews,
    ruleset_source_type: "Repository",
    ruleset_source: path,
    ruleset_id: 1,
  };
  return {
    "GET /branches": async () => page(call, await branches()),
    async "GET /branches/*/protection"(name) {
      const refusal = unlessUser(call, "administration=read");
      if (refusal || !(await find(name))) return refusal ?? missing();
      return name === lockedBranch ? ok(protection) : failure(404, "Branch not protected");
    },
    async "GET /branches/*"(name) {
      const branch = await find(name);
      return branch ? ok(branch) : missing();
    },
    "GET /rules/branches/*": (name) => page(call, name === lockedBranch ? [rule] : []),
    "GET /rulesets/1": () =>
      lockedBranch
        ? ok({ id: 1, enforcement: "active", current_user_can_bypass: "never", rules: [rule] })
        : failure(404, "Not Found"),
  };
}
