import { z } from "zod";
import type { BranchRule, Forge, Team, Visibility } from "../host.ts";
import { ownerAndName } from "../repository.ts";
import { HostApi, type Login } from "./api.ts";
import { RestForge } from "./rest-forge.ts";

const numbered = z.object({ id: z.number() });
const shares = z.object({ shared_with_groups: z.array(z.object({ group_id: z.number() })).default([]) });
// Reporter, Developer, Maintainer and Owner.
const accessLevels = { pull: 20, triage: 20, push: 30, maintain: 40, admin: 50 };

export class GitLab extends RestForge implements Forge {
  constructor(login: Login) {
    const { scheme, host, path } = login.repository;
    super(login.repository, {
      api: new HostApi(login, `${scheme}://${host}/api/v4`, { "private-token": login.token.value }),
      home: `/projects/${encodeURIComponent(path)}`,
      keys: "deploy_keys",
      pageSize: "per_page=100",
      adminFix: "Use a token with the api scope whose owner is a Maintainer or Owner there.",
    });
  }

  async create(visibility: Visibility): Promise<void> {
    const [owner, name] = ownerAndName(this.repository);
    const purpose = this.to("create");
    const { id } = await this.api.get(`/namespaces/${encodeURIComponent(owner)}`, numbered, purpose);
    await this.api.send("POST", "/projects", purpose, { body: { name, path: name, namespace_id: id, visibility } });
  }

  async ruleAgainstPush(branch: string): Promise<BranchRule | undefined> {
    const path = `${this.home}/repository/branches/${encodeURIComponent(branch)}`;
    const found = await this.api.find(path, z.object({ can_push: z.boolean() }), this.to("show a branch of"));
    return found?.can_push === false
      ? { cause: "GitLab reports can_push: false for this token.", certain: true }
      : undefined;
  }

  async hasTeam(name: string): Promise<boolean> {
    const { shared_with_groups } = await this.api.repository(this.home, shares);
    const id = await this.#groupId(name);
    return shared_with_groups.some((group) => group.group_id === id);
  }

  async addTeam({ name, permission }: Team): Promise<void> {
    const purpose = this.to(`give the group ${name} access to`);
    const body = { group_id: await this.#groupId(name), group_access: accessLevels[permission] };
    await this.api.send("POST", `${this.home}/share`, purpose, { body });
  }

  async #groupId(name: string): Promise<number> {
    const purpose = { action: `show the group ${name}`, fix: "Give the group's full path in git.teams." };
    return (await this.api.get(`/groups/${encodeURIComponent(name)}`, numbered, purpose)).id;
  }
}
