import { collection, devOpsError, ok, type Route } from "./call.ts";
import { identityView } from "./graph.ts";
import type { Member } from "./members.ts";
import { isProject, organizationName, project } from "./organization.ts";

export const projectView = {
  ...project,
  url: `https://dev.azure.com/${organizationName}/_apis/projects/${project.id}`,
  state: "wellFormed",
  revision: 1,
  visibility: "private",
};

const seesProject = ({ projectGroup, entries }: Member) => projectGroup.inEffect !== undefined || entries.size > 0;

export function requireProject(caller: Member, nameOrId: string): void {
  if (isProject(nameOrId) && seesProject(caller)) return;
  const message = `TF200016: The following project does not exist: ${nameOrId}. Verify that the name of the project is correct.`;
  throw devOpsError(404, "ProjectDoesNotExistWithNameException", message);
}

export const projectRoutes: readonly Route[] = [
  { at: "GET projects", serve: ({ caller }) => collection(seesProject(caller) ? [projectView] : []) },
  {
    at: "GET projects/*",
    serve({ caller, names: [name = ""] }) {
      requireProject(caller, name);
      return ok(projectView);
    },
  },
  {
    at: "GET connectiondata",
    preview: true,
    serve({ caller, organization }) {
      const user = identityView(caller);
      return ok({
        authenticatedUser: user,
        authorizedUser: user,
        instanceId: organization.id,
        deploymentType: "hosted",
      });
    },
  },
];
