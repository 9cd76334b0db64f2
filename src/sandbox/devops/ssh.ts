import type { KeyObject } from "node:crypto";
import { lazyHostKeys } from "../git/host-keys.ts";
import { sshServer } from "../git/ssh-server.ts";
import { gitAccess } from "./git.ts";
import type { Organization } from "./organization.ts";

/** Git over SSH for the one user who has registered a key. The host has only an RSA key. */
export function devOpsSsh(organization: Organization, userKey: KeyObject) {
  const hostKeys = lazyHostKeys();
  let registered: string | undefined;
  const access = gitAccess(organization, organization.user, (key) => key === registered);
  return sshServer(access, async () => {
    const { default: sshpk } = await import("sshpk");
    registered = sshpk
      .parseKey(userKey.export({ type: "spki", format: "pem" }), "pem")
      .toString("ssh")
      .split(" ", 2)
      .join(" ");
    return (await hostKeys()).filter(({ algorithm }) => algorithm === "rsa");
  });
}
