import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { type KubeObject, timestamp } from "./api.ts";
import { withDefaults } from "./defaults.ts";
import { ApiError, badRequest, conflict, invalid } from "./errors.ts";
import { isEmpty } from "./leaves.ts";
import type { Resource } from "./resources.ts";
import { conform, type Findings } from "./schema.ts";
import { validate } from "./validation.ts";

/** What becomes of a field that a custom resource's schema lacks. */
export type UnknownFields = "drop" | "strict" | "apply";

export function checkPreconditions(resource: Resource, live: KubeObject, expected: Partial<KubeObject["metadata"]>) {
  const { name, uid, resourceVersion } = live.metadata;
  if (expected.uid && expected.uid !== uid) {
    throw conflict(
      resource,
      name,
      `Precondition failed: UID in precondition: ${expected.uid}, UID in object meta: ${uid}`,
    );
  }
  if (expected.resourceVersion && expected.resourceVersion !== resourceVersion) {
    const advice = "please apply your changes to the latest version and try again";
    throw conflict(resource, name, `the object has been modified; ${advice}`);
  }
}

function withServerMetadata(object: KubeObject, live?: KubeObject): KubeObject {
  const { uid = randomUUID(), creationTimestamp = timestamp(), ...kept } = live?.metadata ?? { name: "" };
  const { resourceVersion, generation, deletionTimestamp } = kept;
  const given = Object.entries(object.metadata).filter(([, value]) => !isEmpty(value));
  const server = { uid, creationTimestamp, resourceVersion, generation, deletionTimestamp };
  return { ...object, metadata: { name: "", ...Object.fromEntries(given), ...server } };
}

function refuseUnknown([field]: string[], policy: UnknownFields): void {
  if (field && policy === "strict") throw badRequest(`strict decoding error: unknown field "${field}"`);
  if (field && policy === "apply") {
    throw new ApiError(500, "", `failed to create typed patch object: .${field}: field not declared in schema`);
  }
}

function nextGeneration(object: KubeObject, live?: KubeObject): number {
  const intent = ({ metadata: _metadata, status: _status, ...rest }: KubeObject) => rest;
  const generation = live?.metadata.generation ?? 0;
  return live && isDeepStrictEqual(intent(object), intent(live)) ? generation : generation + 1;
}

/** The object as it would be stored, or the error that the server would give. */
export function admit(resource: Resource, sent: KubeObject, live: KubeObject | undefined, unknown: UnknownFields) {
  if (live) checkPreconditions(resource, live, sent.metadata);
  const stamped = withServerMetadata(sent, live);
  const { apiVersion, kind, metadata, ...content } = stamped;
  const findings: Findings = { errors: [], unknownFields: [] };
  const complete = resource.schema
    ? { apiVersion, kind, metadata, ...(conform(resource.schema, content, "", findings) as object) }
    : withDefaults(stamped, live);
  refuseUnknown(findings.unknownFields, unknown);

  // Through JSON, so that the stored object shares nothing with the request and has no undefined fields.
  const object: KubeObject = JSON.parse(JSON.stringify(complete));
  const errors = [...validate(resource, object, live), ...findings.errors];
  if (
    live?.metadata.deletionTimestamp &&
    metadata.finalizers?.some((one) => !live.metadata.finalizers?.includes(one))
  ) {
    const message = "Forbidden: no new finalizers can be added if the object is being deleted";
    errors.push({ field: "metadata.finalizers", message });
  }
  if (errors.length > 0) throw invalid(resource, metadata.name, errors);
  if (resource.hasGeneration) object.metadata.generation = nextGeneration(object, live);
  return object;
}
