/** The doors may ask how a Flux is doing without knowing how it is installed. */
export { diagnoseFlux, type FluxStatus } from "../flux/diagnosis/report.ts";
