import { z } from "zod";
import type { Call } from "../api/call.ts";
import { invalid, missing } from "../api/errors.ts";
import { orNull } from "../api/fields.ts";
import { range } from "./cidr.ts";
import { sibling } from "./common.ts";
import { serviceWithBlock } from "./services.ts";

const port = z.int().min(1).max(65535);
const portRange = z.object({ min: port, max: port }).refine(({ min, max }) => min <= max, "min is above max");
const ports = z.object({ destinationPortRange: orNull(portRange), sourcePortRange: orNull(portRange) });
const byte = z.int().min(0).max(255);

const traffic = z.object({
  protocol: z.string().regex(/^(all|\d{1,3})$/, "use 'all' or a protocol number"),
  isStateless: z.boolean().default(false),
  description: orNull(z.string().min(1).max(255)),
  tcpOptions: orNull(ports),
  udpOptions: orNull(ports),
  icmpOptions: orNull(z.object({ type: byte, code: orNull(byte) })),
});

const blockType = z.enum(["CIDR_BLOCK", "SERVICE_CIDR_BLOCK"]);
const peerType = z.enum([...blockType.options, "NETWORK_SECURITY_GROUP"]);

export const ingressRule = traffic.extend({ source: z.string(), sourceType: blockType.default("CIDR_BLOCK") });
export const egressRule = traffic.extend({ destination: z.string(), destinationType: blockType.default("CIDR_BLOCK") });
export const groupRule = traffic.extend({
  direction: z.enum(["INGRESS", "EGRESS"]),
  source: orNull(z.string()),
  sourceType: orNull(peerType),
  destination: orNull(z.string()),
  destinationType: orNull(peerType),
});

export type IngressRule = z.output<typeof ingressRule>;
export type EgressRule = z.output<typeof egressRule>;
export type GroupRule = z.output<typeof groupRule>;

/** A security list's rules in the form of a group's, so that one check and one evaluation serve both. */
export function asGroupRules(list: {
  ingressSecurityRules?: IngressRule[];
  egressSecurityRules?: EgressRule[];
}): GroupRule[] {
  return [
    ...(list.ingressSecurityRules ?? []).map((rule) => groupRule.parse({ ...rule, direction: "INGRESS" })),
    ...(list.egressSecurityRules ?? []).map((rule) => groupRule.parse({ ...rule, direction: "EGRESS" })),
  ];
}

export function peerOf(rule: GroupRule) {
  const [type, value] =
    rule.direction === "INGRESS" ? [rule.sourceType, rule.source] : [rule.destinationType, rule.destination];
  return { type, value: value ?? "" };
}

export function checkRule(call: Call, vcnId: string, rule: GroupRule): void {
  const { type, value } = peerOf(rule);
  const side = rule.direction === "INGRESS" ? "source" : "destination";
  if (!value) throw missing(side);
  if (!type) throw missing(`${side}Type`);
  if (type === "CIDR_BLOCK") range(value);
  else if (type === "NETWORK_SECURITY_GROUP") sibling(call, "networksecuritygroup", value, vcnId);
  else if (!serviceWithBlock(call.store.region, value)) throw invalid(`Unknown service CIDR label ${value}.`);
  const protocols = { tcpOptions: ["6"], udpOptions: ["17"], icmpOptions: ["1", "58"] };
  for (const [options, allowed] of Object.entries(protocols)) {
    if (Reflect.get(rule, options) && !allowed.includes(rule.protocol)) {
      throw invalid(`${options} cannot be used with protocol ${rule.protocol}.`);
    }
  }
}
