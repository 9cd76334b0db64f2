import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../support/azure.ts";
import { asYaml, group } from "../support/manifests.ts";
import { startSandbox } from "../support/sandbox.ts";

/** Runs a command line on a real pseudo-terminal, through util-linux's `script`, and answers its question. */
async function onTerminal(box, command, answer) {
  const env = { ...box.env, TERM: "xterm" };
  const child = spawn(
    "script",
    ["--quiet", "--return", "--command", `stty cols 120 rows 40; ${command}`, "/dev/null"],
    { env },
  );
  const closed = once(child, "close");
  let screen = "";
  child.stdout.on("data", (text) => {
    screen += text;
  });
  await until(
    () => screen,
    (text) => text.includes("Type yes to apply") || child.exitCode !== null,
  );
  child.stdin.write(answer);
  const [code] = await closed;
  return { code, screen };
}

test("on a terminal, apply asks first and then shows live progress", async () => {
  const box = await startSandbox();
  onTestFinished(() => box.stop());
  const command = `garboard apply -f examples/aks-github.yaml -f ${box.file("extra.yaml", asYaml(group("extra")))}`;
  for (const refusal of ["no\r", "\u0003"]) {
    expect(await onTerminal(box, command, refusal)).toMatchObject({
      code: 1,
      screen: expect.stringContaining("Nothing was changed."),
    });
  }
  expect((await box.log()).filter(({ write }) => write)).toEqual([]);

  const { code, screen } = await onTerminal(box, command, "yes\r");
  expect(code).toBe(0);
  // A frame is erased and drawn again.
  expect(screen).toContain("\u001b[2K");
  expect(screen).toContain("waiting for Azure to create the cluster");
});
