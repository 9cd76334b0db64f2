// Git's pkt-line framing: four hex digits of length, which count themselves, then the text.
export const flush = "0000";

export const packet = (line: string) => (Buffer.byteLength(line) + 4).toString(16).padStart(4, "0") + line;

/** The lines up to the first flush and the bytes after it, or undefined while the flush has not arrived. */
export function readSection(bytes: Buffer): { lines: string[]; rest: Buffer } | undefined {
  const lines: string[] = [];
  let offset = 0;
  while (offset + 4 <= bytes.length) {
    const length = Number.parseInt(bytes.toString("ascii", offset, offset + 4), 16);
    if (!(length >= 4)) return { lines, rest: bytes.subarray(offset + 4) };
    lines.push(bytes.toString("utf8", offset + 4, offset + length));
    offset += length;
  }
  return undefined;
}
