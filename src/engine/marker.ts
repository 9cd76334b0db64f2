/** Ownership as it is stored on the object itself. The formats are in docs/ownership.md and must stay readable. */
export interface Marker {
  readonly stack: string;
  readonly namespace: string;
  readonly kind: string;
  readonly name: string;
  /** Which of the manifest's objects this is. A copy of the marker on any other object counts for nothing. */
  readonly part: string;
  readonly manager: string;
  /** The policy is detach-on-delete. Only tags record this; prune reads it when the manifest is gone. */
  readonly keep?: boolean;
}

const tagKeys = { stack: "garboard-stack", owner: "garboard-owner", manager: "garboard-manager" } as const;
export const keepTag = "garboard-keep";

const ownerText = ({ namespace, kind, name, part }: Marker) => [namespace, kind, name, part].join("/");

function parse(stack?: string, owner?: string, manager?: string): Marker | undefined {
  const [namespace, kind, name, part] = owner?.split("/") ?? [];
  if (!(stack && namespace && kind && name && part && manager)) return undefined;
  return { stack, namespace, kind, name, part, manager };
}

export function markerTags(marker: Marker): Record<string, string> {
  const tags = { [tagKeys.stack]: marker.stack, [tagKeys.owner]: ownerText(marker), [tagKeys.manager]: marker.manager };
  return marker.keep ? { ...tags, [keepTag]: "true" } : tags;
}

export function markerInTags(tags: Readonly<Record<string, string>> | null | undefined): Marker | undefined {
  const marker = parse(tags?.[tagKeys.stack], tags?.[tagKeys.owner], tags?.[tagKeys.manager]);
  return marker && tags?.[keepTag] ? { ...marker, keep: true } : marker;
}

export function isMarkerTag(key: string): boolean {
  return key.toLowerCase().startsWith("garboard-");
}

/** For objects without tags: a description or a title holds this, with any words around it. */
export function markerText(marker: Marker): string {
  return `[garboard ${marker.stack} ${ownerText(marker)} ${marker.manager}]`;
}

export function markerInText(text: string | null | undefined): Marker | undefined {
  const [, stack, owner, manager] = text?.match(/\[garboard (\S+) (\S+) ([^\s\]]+)\]/) ?? [];
  return parse(stack, owner, manager);
}

export function sameManifest(found: Marker | undefined, ours: Omit<Marker, "part" | "manager">): found is Marker {
  return (["stack", "namespace", "kind", "name"] as const).every((key) => found?.[key] === ours[key]);
}

export function sameOwner(found: Marker | undefined, ours: Marker): boolean {
  return sameManifest(found, ours) && found.part === ours.part && found.manager === ours.manager;
}

export function describeOwner(marker: Marker): string {
  const { kind, name, part, namespace, stack, manager } = marker;
  return `${kind}/${name} (${part}) in namespace ${namespace}, stack ${stack}, managed by ${manager}`;
}
