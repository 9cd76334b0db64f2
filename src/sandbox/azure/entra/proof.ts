import { createHash } from "node:crypto";
import type { Application, Directory } from "./directory.ts";
import { entraError, invalidClient } from "./errors.ts";
import { type Jwt, readJwt } from "./jwt.ts";

const jwtBearer = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

/** Refuses unless the form holds the application's secret, or an assertion by its certificate or a trusted issuer. */
export function checkProof(form: URLSearchParams, application: Application, directory: Directory, endpoint: URL): void {
  const [secret, text] = [form.get("client_secret"), form.get("client_assertion")];
  if (secret) {
    if (secret === application.secret) return;
    throw invalidClient(7000215, `Invalid client secret provided for app '${application.clientId}'.`);
  }
  if (!text || form.get("client_assertion_type") !== jwtBearer) {
    throw invalidClient(7000216, "'client_assertion' or 'client_secret' is required for this grant type.");
  }
  const assertion = readJwt(text.trim());
  if (!assertion) throw entraError("invalid_request", 50027, "JWT token is invalid or malformed.");
  if (assertion.expired) throw invalidClient(700024, "Client assertion is not within its valid time range.");
  if (assertion.claims.iss.toLowerCase() === application.clientId) checkCertificate(assertion, application, endpoint);
  else checkFederation(assertion, application, directory);
}

function checkCertificate(assertion: Jwt, { certificate }: Application, endpoint: URL): void {
  const names = (field: string, hash: string) =>
    certificate &&
    Buffer.from(String(assertion.header[field]), "base64url").equals(createHash(hash).update(certificate.raw).digest());
  if (!certificate || !(names("x5t#S256", "sha256") || names("x5t", "sha1"))) {
    throw invalidClient(700027, "The certificate used to sign the client assertion is not registered on application.");
  }
  if (!assertion.signedBy(certificate.publicKey)) throw badSignature();
  const tokenUrl = endpoint.origin + endpoint.pathname;
  if (![tokenUrl, tokenUrl.replace("oauth2/v2.0/token", "v2.0")].includes(assertion.claims.aud)) {
    throw invalidClient(700023, "Client assertion audience claim does not match Realm issuer.");
  }
}

function checkFederation(assertion: Jwt, { federations }: Application, directory: Directory): void {
  const { iss, sub, aud } = assertion.claims;
  const noMatch = (code: number, what: string) =>
    invalidClient(code, `No matching federated identity record found for presented assertion ${what}.`);
  const ofIssuer = federations.filter(({ issuer }) => issuer === iss);
  if (ofIssuer.length === 0) throw noMatch(700211, `issuer '${iss}'`);
  const match = ofIssuer.find(({ subject }) => subject === sub);
  if (!match) throw noMatch(700213, `subject '${sub}'`);
  if (!match.audiences.includes(aud)) throw noMatch(700212, `audience '${aud}'`);
  const key = directory.issuerKeys.get(iss);
  if (!key || !assertion.signedBy(key)) throw badSignature();
}

const badSignature = () => invalidClient(700027, "Client assertion failed signature validation.");
