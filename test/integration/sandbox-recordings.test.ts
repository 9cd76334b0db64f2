import { afterAll, beforeAll, expect, test } from "vitest";
import { isFinal, registerProviders, subscription, until } from "../support/azure.ts";
import { cassettes, readCassette } from "../support/cassette.ts";
import { startSandbox } from "../support/sandbox.ts";

const zeroes = "00000000-0000-0000-0000-000000000000";
const pollingHeaders = ["azure-asyncoperation", "location"];

/** Recorded fields that the sandbox leaves out. Nothing else may be missing. */
const omitted = [
  // Settings that only the preview api-version has.
  /\.(controlPlanePluginProfiles|hostedSystemProfile|podLinkLocalAccess|upgradeStrategy|diskCSIDriver\.version)\b/,
  /^\.properties\.enableFIPS$/,
  // AKS echoes empty maps in the answer to a cluster PUT, and nowhere else.
  /agentPoolProfiles\.\d\.(tags|nodeLabels)$/,
];

/** Fields that the sandbox adds. Nothing else may be extra. */
const added = [
  // The sandbox's default version is one that has the issuer on.
  /\.oidcIssuerProfile\.issuerURL$/,
  // AKS shows this default only after a pool's first update.
  /agentPoolProfiles\.\d\.enableAutoScaling$/,
];

/** Values that are made up anew each time, or that follow the default version. Only their types must match. */
const varying = new RegExp(
  `\\.(${[
    "message|fqdn|azurePortalFQDN|resourceUID|eTag|principalId|objectId|tenantId",
    "(kubeletidentity|properties)\\.clientId|effectiveOutboundIPs\\.0\\.id|kubeconfigs\\.0\\.value",
    "startTime|endTime|startDate|createdOn|updatedOn|createdBy|updatedBy",
    "\\w*[kK]ubernetesVersion|\\w*[oO]rchestratorVersion|oidcIssuerProfile\\.enabled",
  ].join("|")})$`,
);

let box;
beforeAll(async () => {
  // Long enough that a new principal is still unknown on a loaded machine.
  box = await startSandbox({ lag: 4 });
  await registerProviders(box);
});
afterAll(() => box?.stop());

test.each(Object.keys(cassettes))("the sandbox answers as Azure did in the %s recording", async (name) => {
  const interactions = readCassette(name);
  const replay = new Replay();
  let compared = 0;
  for (const [index, { request, response }] of interactions.entries()) {
    if (replay.repeatsAWait(request, response)) continue;
    const actual = await replay.send(request, response);
    // On a loaded machine a short operation can be over before its first poll.
    if (isPoll(request) && isWaiting(request, response) && hasSucceeded(actual)) continue;
    const expected = JSON.parse(replay.translate(JSON.stringify(response)));
    const where = `${name} #${index}: ${request.method} ${new URL(request.url).pathname}`;
    expect(actual.status, `${where} ${JSON.stringify(actual.body)}`).toBe(expected.status);
    expect(headerShapes(actual), where).toEqual(headerShapes(expected, actual));
    expect(differences(expected.body, actual.body, isPoll(request)), where).toEqual([]);
    replay.learn(response, actual);
    compared++;
  }
  expect(compared).toBeGreaterThan(interactions.length / 2);
});

const isPoll = ({ url }) => /\/operation(s|results)\//.test(url);
const hasSucceeded = ({ status, body }) => status === 200 && (!body || body.status === "Succeeded");
const isWaiting = (request, { status, body }) =>
  body?.error?.code === "PrincipalNotFound" || (isPoll(request) && (body ? !isFinal(body.status) : status === 202));

/** Sends recorded requests with the sandbox's own ids and URLs in place of the recorded ones. */
class Replay {
  #names = new Map([[`/subscriptions/${zeroes}`, subscription]]);
  #urls = new Map();
  #waits = new Set();

  translate(text) {
    return [...this.#names].reduce((result, [recorded, own]) => result.replaceAll(recorded, own), text);
  }

  /** How often a client polled is a matter of timing, so only the first answer of each wait is compared. */
  repeatsAWait(request, response) {
    if (!isWaiting(request, response)) return false;
    const key = new URL(request.url).pathname;
    return this.#waits.has(key) || !this.#waits.add(key);
  }

  async send(request, recorded) {
    const url = this.#urls.get(new URL(request.url).pathname) ?? this.translate(request.url);
    const body = request.body && JSON.parse(this.translate(JSON.stringify(request.body)));
    return until(
      () => box.arm(request.method, url, body),
      (actual) => isWaiting(request, recorded) || !isWaiting(request, actual),
    );
  }

  learn(recorded, actual) {
    for (const header of pollingHeaders.filter((name) => recorded.headers[name]?.startsWith("https:"))) {
      this.#urls.set(new URL(recorded.headers[header]).pathname, actual.headers[header]);
    }
    const principalId = recorded.body?.properties?.principalId;
    if (principalId) this.#names.set(principalId, actual.body.properties.principalId);
  }
}

/** The headers that a client acts on, with operation ids and signatures blanked. */
function headerShapes({ status, headers }, other = undefined) {
  const shape = (text) => {
    const url = new URL(text, "relative:/");
    const path = url.pathname.replace(/(\/operation(s|results)\/).*/, "$1ID");
    const signature = ["t", "c", "s", "h"].filter((name) => url.searchParams.has(name) || !isPoll({ url: text }));
    return `${url.protocol}//${url.host}${path} ${url.searchParams.get("api-version")} ${signature}`;
  };
  // One recording repeats Location on each 202 of a poll, and another does not.
  const location = headers.location ?? (status === 202 && !headers["azure-asyncoperation"] && other?.headers.location);
  return {
    operation: headers["azure-asyncoperation"] && shape(headers["azure-asyncoperation"]),
    location: location ? shape(location) : undefined,
    retryAfter: /^\d+$/.test(headers["retry-after"] ?? ""),
    json: /^application\/json/.test(headers["content-type"] ?? ""),
  };
}

function leaves(value, path = "") {
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  if (entries.length === 0) return [[path, value]];
  return entries.flatMap(([key, inner]) => leaves(inner, `${path}.${key}`));
}

function differences(recordedBody, actualBody, poll) {
  const [recorded, actual] = [new Map(leaves(recordedBody)), new Map(leaves(actualBody))];
  const kind = (value) => (value === null ? "null" : typeof value);
  return [...new Set([...recorded.keys(), ...actual.keys()])].flatMap((path) => {
    const [wanted, got] = [recorded.get(path), actual.get(path)];
    if (!actual.has(path) && omitted.some((pattern) => pattern.test(path))) return [];
    if (!recorded.has(path) && added.some((pattern) => pattern.test(path))) return [];
    const onlyType = varying.test(path) || (poll && !isFinal(wanted));
    const same = onlyType ? kind(wanted) === kind(got) : JSON.stringify(wanted) === JSON.stringify(got);
    return same ? [] : [`${path}: recorded ${JSON.stringify(wanted)}, sandbox ${JSON.stringify(got)}`];
  });
}
