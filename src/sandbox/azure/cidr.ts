import { BlockList, isIP, isIPv6 } from "node:net";

const addressOf = (range: string) => range.split("/")[0] ?? "";
const lengthOf = (range: string) => Number(range.split("/")[1]);
const familyOf = (address: string) => (isIPv6(address) ? "ipv6" : "ipv4");

export const isRange = (text: string) =>
  /^[^/]+\/\d+$/.test(text) && isIP(addressOf(text)) > 0 && lengthOf(text) <= (isIPv6(addressOf(text)) ? 128 : 32);

export function hasAddress(range: string, address: string): boolean {
  const list = new BlockList();
  list.addSubnet(addressOf(range), lengthOf(range), familyOf(addressOf(range)));
  return list.check(address, familyOf(address));
}

export const contains = (outer: string, inner: string) =>
  lengthOf(outer) <= lengthOf(inner) && hasAddress(outer, addressOf(inner));

export const overlap = (a: string, b: string) => contains(a, b) || contains(b, a);
