import { once } from "node:events";
import { get } from "node:http";
import { pipeline } from "node:stream/promises";

/** Prints the log or the inventory of the sandbox that this process runs in. */
export async function printReport(name: "log" | "inventory"): Promise<void> {
  const url = process.env.GARBOARD_SANDBOX_URL;
  const advice = `Try: garboard sandbox run -- sh -c 'garboard apply -f FILE --yes; garboard sandbox ${name}'`;
  if (!url) throw new Error(`"sandbox ${name}" works only inside "sandbox run". ${advice}`);
  const [response] = await once(get(`${url}/${name}`, { agent: false }), "response").catch(() => {
    throw new Error(`The sandbox at ${url} has stopped. ${advice}`);
  });
  await pipeline(response, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    // A reader such as `head` may leave early.
    if (error.code !== "EPIPE") throw error;
  });
}
