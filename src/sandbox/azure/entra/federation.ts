import type { Jwt } from "../../core/jwt.ts";
import type { Surroundings } from "../../service.ts";
import type { Application } from "./directory.ts";
import { badSignature, entraError, invalidClient } from "./errors.ts";

const noMatch = "No matching federated identity record found for presented assertion";

/** Refuses unless a federated credential that has replicated names the assertion, and its issuer really signed it. */
export function checkFederation(assertion: Jwt, application: Application, { issuers, lagMs }: Surroundings): void {
  const { iss, sub } = assertion.claims;
  const federations = [...application.federations.values()];
  const notYet = () =>
    entraError("invalid_request", 70021, `${noMatch}. Assertion Issuer: '${iss}'. Assertion Subject: '${sub}'.`);
  if (federations.length === 0) throw notYet();
  const ofIssuer = federations.filter(({ issuer }) => issuer === iss);
  if (ofIssuer.length === 0) throw invalidClient(700211, `${noMatch} issuer '${iss}'.`);
  const match = ofIssuer.find(({ subject }) => subject === sub);
  if (!match) {
    const onlyCase = ofIssuer.some(({ subject }) => subject.toLowerCase() === sub.toLowerCase());
    throw onlyCase
      ? invalidClient(7002138, `${noMatch} subject '${sub}'. The subject matches only without regard to case.`)
      : invalidClient(700213, `${noMatch} subject '${sub}'.`);
  }
  if (!match.audiences.some((audience) => assertion.audiences.includes(audience))) {
    throw invalidClient(700212, `${noMatch} audience '${assertion.audiences}'.`);
  }
  if (match.writtenAt + lagMs > Date.now()) throw notYet();
  const key = issuers.get(iss)?.();
  if (!key) throw entraError("invalid_request", 90061, `Request to the external OIDC endpoint '${iss}' failed.`);
  if (!assertion.signedBy(key)) throw badSignature();
}
