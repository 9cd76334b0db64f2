/** What the doors may ask about Flux without knowing how it is installed. */
export { diagnoseFlux } from "../flux/diagnosis/report.ts";
export { latestRelease } from "../flux/install/release.ts";
export { boundToken } from "../git/token.ts";
