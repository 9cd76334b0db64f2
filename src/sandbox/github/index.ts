import { gitEnvironment } from "../git/user-config.ts";
import type { Service, Surroundings } from "../service.ts";
import { enterpriseServer, githubCom, githubService, type PublicProjects } from "./service.ts";
import { Site } from "./site.ts";

/** github.com and one Enterprise Server, each with `acme/fleet`. */
export async function githubServices({ directory }: Surroundings, projects: PublicProjects): Promise<Service[]> {
  const sites = [new Site(githubCom), new Site(enterpriseServer)];
  const logins = sites.map(({ address, token }) => ({ host: address.host, token }));
  const [settings] = await Promise.all([
    gitEnvironment(directory, logins),
    ...sites.map((site) => site.addRepository(directory, "fleet")),
  ]);
  return sites.map((site) => ({
    ...githubService(site, site.address.enterprise ? undefined : projects),
    environment: () => ({ ...settings, [site.address.tokenVariable]: site.token }),
  }));
}
