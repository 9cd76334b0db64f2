/** End-to-end tests run the bundle that users get, so it is built first. */
export default async function setup() {
  await import("../../scripts/build.mjs");
}
