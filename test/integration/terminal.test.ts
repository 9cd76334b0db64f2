import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, expect, test } from "vitest";
import { until } from "../support/azure.ts";
import { asYaml, group } from "../support/manifests.ts";
import { startSandbox } from "../support/sandbox.ts";

let box;
beforeAll(async () => {
  box = await startSandbox();
});
afterAll(() => box.stop());

/** Runs a command line on a real pseudo-terminal, through util-linux's `script`, and answers its question. */
async function onTerminal(command, answer, question = "Type yes to apply") {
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
    (text) => text.includes(question) || child.exitCode !== null,
  );
  child.stdin.write(answer);
  const [code] = await closed;
  return { code, screen };
}

test("on a terminal, apply asks first and then shows live progress", async () => {
  const command = `garboard apply -f examples/aks-github.yaml -f ${box.file("extra.yaml", asYaml(group("extra")))}`;
  for (const refusal of ["no\r", "\u0003"]) {
    expect(await onTerminal(command, refusal)).toMatchObject({
      code: 1,
      screen: expect.stringContaining("Nothing was changed."),
    });
  }
  expect((await box.log()).filter(({ write }) => write)).toEqual([]);

  const { code, screen } = await onTerminal(command, "yes\r");
  expect(code).toBe(0);
  // A frame is erased and drawn again.
  expect(screen).toContain("\u001b[2K");
  expect(screen).toContain("waiting for Azure to create the cluster");
});

test("on a terminal, bootstrap takes a token that it does not show, and Ctrl-C ends it there", async () => {
  const command = "GITLAB_TOKEN= garboard bootstrap gitlab --owner=acme --repository=fleet --path=typed";
  const [question, token] = ["Enter its value: ", box.env.GITLAB_TOKEN];
  const stopped = await onTerminal(command, "abc\u0003", question);
  expect(stopped.code).toBe(130);
  expect(stopped.screen).not.toMatch(/abc|error/);

  // With a slip, and a backspace.
  const { code, screen } = await onTerminal(command, `${token}x\u007f\r`, question);
  expect(code, screen).toBe(0);
  expect(screen).not.toContain(token);
});
