// Draws docs/demo.svg from a real run of the demo, keeping the lines that fit on one screen.
import { execSync } from "node:child_process";
import { writeFileSync } from "node:fs";

const columns = 124;
const shown = [
  [/^ {2}\+ create (resource group|AKS|AcrPull|Managed|Virtual|Flux|read-only)/, "#7ee787"],
  [/^(Checks|Plan|Applied):/, "#ffffff"],
  [/waiting for (Azure to create the cluster: ProvisioningControlPlane|Flux)/, "#79c0ff"],
  [/(AKS cluster \w+|AcrPull.*|deploy key|sync of \w+): (created|ready)/, "#c9d1d9"],
  [/^ +(kubeletIdentity:|clientId: [0-9a-f]|revision:)/, "#d2a8ff"],
];

const output = execSync("npm run --silent demo 2>&1", { encoding: "utf8" });
const kept = output
  .split("\n")
  .flatMap((line) => shown.filter(([pattern]) => pattern.test(line)).map(([, colour]) => [line, colour]));
const rows = [["$ garboard sandbox run -- garboard apply -f examples/aks-github.yaml --yes", "#ffffff"], ...kept];

const asText = (line) =>
  (line.length > columns ? `${line.slice(0, columns - 3)}...` : line).replace(
    /[&<>]/g,
    (sign) => `&#${sign.charCodeAt(0)};`,
  );
const [width, height] = [Math.ceil(columns * 7.3) + 32, rows.length * 17 + 24];
const svg = [
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="Menlo, Consolas, monospace" font-size="12">`,
  "<title>Selected lines of an apply in the sandbox</title>",
  '<rect width="100%" height="100%" rx="6" fill="#0d1117"/>',
  ...rows.map(
    ([line, colour], row) =>
      `<text x="16" y="${24 + row * 17}" fill="${colour}" xml:space="preserve">${asText(line)}</text>`,
  ),
  "</svg>",
];
writeFileSync("docs/demo.svg", `${svg.join("\n")}\n`);
