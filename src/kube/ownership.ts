import { type Marker, markerInText, markerText } from "../engine/marker.ts";
import type { KubeObject } from "./object.ts";

const ownerAnnotation = "garboard.dev/owner";

export function withMarker<Item extends KubeObject>(object: Item, marker: Marker): Item {
  const annotations = { ...object.metadata.annotations, [ownerAnnotation]: markerText(marker) };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

export function markerOn(object: KubeObject | undefined): Marker | undefined {
  return markerInText(object?.metadata.annotations?.[ownerAnnotation]);
}
