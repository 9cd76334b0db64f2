import { createHash } from "node:crypto";
import { type Jwt, readJwt } from "../../core/jwt.ts";
import type { Surroundings } from "../../service.ts";
import type { Application } from "./directory.ts";
import { badSignature, entraError, invalidClient } from "./errors.ts";
import { checkFederation } from "./federation.ts";

const jwtBearer = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

/** Refuses unless the form holds the application's secret, or an assertion by its certificate or a trusted issuer. */
export function checkProof(form: URLSearchParams, application: Application, world: Surroundings, endpoint: URL): void {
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
  else checkFederation(assertion, application, world);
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
  if (![tokenUrl, tokenUrl.replace("oauth2/v2.0/token", "v2.0")].some((url) => assertion.audiences.includes(url))) {
    throw invalidClient(700023, "Client assertion audience claim does not match Realm issuer.");
  }
}
