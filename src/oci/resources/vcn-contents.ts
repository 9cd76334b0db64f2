import type { models } from "oci-core";
import { notKnown } from "../../engine/value.ts";
import type { Item, Wire } from "../api/wire.ts";
import type { Collection, RouteTable, Subnet } from "../network/model.ts";
import { checkVacant } from "../network/occupants.ts";
import { type NetworkType, networkType } from "./network-object.ts";

export const internetGateway = networkType<object, Item & Wire<models.InternetGateway>>({
  name: "oci/internet-gateway",
  collection: "internetGateways",
  single: true,
  wanted: () => ({ enabled: true }),
  seen: ({ isEnabled }) => ({ enabled: isEnabled }),
  body: () => ({ isEnabled: true }),
});

export const natGateway = networkType<object, Item & Wire<models.NatGateway>>({
  name: "oci/nat-gateway",
  collection: "natGateways",
  wanted: () => ({ enabled: true }),
  seen: ({ blockTraffic }) => ({ enabled: !blockTraffic }),
  body: () => ({ blockTraffic: false }),
});

export const serviceGateway = networkType<{ readonly serviceId: string }, Item & Wire<models.ServiceGateway>>({
  name: "oci/service-gateway",
  collection: "serviceGateways",
  single: true,
  wanted: ({ serviceId }) => ({ enabled: true, service: serviceId }),
  seen: ({ blockTraffic, services }) => ({ enabled: !blockTraffic, service: services[0]?.serviceId }),
  body: ({ serviceId }, current) => ({ services: [{ serviceId }], ...(current && { blockTraffic: false }) }),
});

/** Routes to other destinations, such as those of a VPN, are their owners' and stay. */
export type Route = Required<Pick<Wire<models.RouteRule>, "destination" | "destinationType" | "networkEntityId">>;

export const routeTable = networkType<{ readonly routes: readonly Route[] }, RouteTable>({
  name: "oci/route-table",
  collection: "routeTables",
  wanted: ({ routes }) => (routes === notKnown ? { routes } : routeFields(routes)),
  seen: ({ routeRules }) => routeFields(routeRules),
  body({ routes }, current) {
    const rules = current?.routeRules ?? [];
    const ours = routes.map((route) => ({
      ...route,
      description: rules.find(({ destination }) => destination === route.destination)?.description,
    }));
    const others = rules.filter((rule) => !routes.some(({ destination }) => destination === rule.destination));
    return { routeRules: [...ours, ...others] };
  },
});

function routeFields(routes: RouteTable["routeRules"] | readonly Route[]) {
  return Object.fromEntries(
    routes.map(({ destination, networkEntityId }) => [`routes.${destination}`, networkEntityId]),
  );
}

/** It starts empty, in place of the VCN's default list, which admits SSH. Kubernetes adds rules for its Services. */
export const securityList = networkType<object, Item>({
  name: "oci/security-list",
  collection: "securityLists",
  body: (_, current) => (current ? {} : { ingressSecurityRules: [], egressSecurityRules: [] }),
});

export const securityGroup = networkType<object, Item>({
  name: "oci/security-group",
  collection: "networkSecurityGroups",
});

interface SubnetDesired {
  readonly cidr: string;
  readonly isPublic: boolean;
  readonly dnsLabel: string | undefined;
  readonly routeTableId: string;
  readonly securityListId: string;
}

export const subnet: NetworkType<SubnetDesired, Subnet> = {
  ...networkType<SubnetDesired, Subnet>({
    name: "oci/subnet",
    collection: "subnets",
    immutable: ["cidr", "public"],
    wanted: ({ cidr, isPublic, routeTableId }) => ({ cidr, public: isPublic, routeTable: routeTableId }),
    seen: (current) => ({
      cidr: current.cidrBlock,
      public: !current.prohibitPublicIpOnVnic,
      routeTable: current.routeTableId,
    }),
    body: (
      { cidr, isPublic, dnsLabel, routeTableId, securityListId },
      current,
    ): Partial<Wire<models.CreateSubnetDetails>> =>
      current
        ? { routeTableId }
        : {
            routeTableId,
            cidrBlock: cidr,
            dnsLabel,
            prohibitPublicIpOnVnic: !isPublic,
            securityListIds: [securityListId],
          },
  }),

  async check({ address: { region }, action, current, removing }, context) {
    const goes = action === "delete" || action === "replace";
    return goes && current && region !== notKnown ? checkVacant(region, [current], removing, context) : [];
  },
};

export const contentTypes: Readonly<Record<Collection, object>> = {
  subnets: subnet,
  networkSecurityGroups: securityGroup,
  securityLists: securityList,
  routeTables: routeTable,
  internetGateways: internetGateway,
  natGateways: natGateway,
  serviceGateways: serviceGateway,
};
