import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The licence of each package that has code in the bundle. `inputs` are paths from the root. */
export function noticesFor(root, inputs) {
  const folders = new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const read = (file) => readFileSync(join(root, folder, file), "utf8");
    const { name, version, license = "see below" } = JSON.parse(read("package.json"));
    const texts = readdirSync(join(root, folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [`${name} ${version} (${license})`, ...texts.map(read)].join("\n\n");
  });
  return notices.join(`\n${"-".repeat(80)}\n`);
}
