import { sameId } from "../azure/arm/target.ts";
import { type Call, collection, devOpsError, ok, pageOf, type Route } from "./call.ts";
import type { Member } from "./members.ts";

export function subjectView(member: Member) {
  const { objectId, application } = member.principal;
  return {
    subjectKind: member.isServicePrincipal ? "servicePrincipal" : "user",
    applicationId: application?.clientId,
    directoryAlias: objectId,
    domain: member.tenantId,
    principalName: objectId,
    mailAddress: null,
    origin: "aad",
    originId: objectId,
    displayName: member.displayName,
    descriptor: member.subjectDescriptor,
  };
}

export const identityView = (member: Member) => ({
  id: member.id,
  descriptor: member.identityDescriptor,
  subjectDescriptor: member.subjectDescriptor,
  providerDisplayName: member.displayName,
  isActive: member.license.latest !== undefined,
});

function subject({ organization, names: [name = ""] }: Call, key: "id" | "subjectDescriptor"): Member {
  const member = organization.members.find((candidate) => sameId(candidate[key], name));
  if (member) return member;
  throw devOpsError(404, "GraphSubjectNotFoundException", `The subject '${name}' was not found.`);
}

function identities({ organization, query }: Call) {
  const keys = {
    identityIds: "id",
    descriptors: "identityDescriptor",
    subjectDescriptors: "subjectDescriptor",
  } as const;
  const found = Object.entries(keys).flatMap(([parameter, key]) =>
    (query.get(parameter)?.split(",") ?? []).map((name) => organization.members.find((one) => sameId(one[key], name))),
  );
  if (found.length === 0) throw devOpsError(400, "NotSimulated", "The Garboard sandbox does not search identities.");
  return collection(found.map((member) => (member ? identityView(member) : null)));
}

export const graphRoutes: readonly Route[] = [
  {
    at: "GET graph/serviceprincipals",
    preview: true,
    serve(call) {
      const { value, token } = pageOf(
        call,
        call.organization.current().filter((member) => member.isServicePrincipal),
      );
      return {
        ...collection(value.map(subjectView)),
        headers: token ? { "x-ms-continuationtoken": token } : undefined,
      };
    },
  },
  {
    at: "GET graph/serviceprincipals/*",
    preview: true,
    serve: (call) => ok(subjectView(subject(call, "subjectDescriptor"))),
  },
  { at: "GET graph/storagekeys/*", serve: (call) => ok({ value: subject(call, "subjectDescriptor").id }) },
  { at: "GET graph/descriptors/*", serve: (call) => ok({ value: subject(call, "id").subjectDescriptor }) },
  { at: "GET identities", serve: identities },
];
