import { randomUUID } from "node:crypto";
import { Refusal } from "../refusal.ts";

export function entraError(error: string, code: number, text: string): Refusal {
  const [trace, correlation] = [randomUUID(), randomUUID()];
  const timestamp = `${new Date().toISOString().slice(0, 19).replace("T", " ")}Z`;
  return new Refusal({
    status: error === "invalid_client" ? 401 : 400,
    json: {
      error,
      error_description: `AADSTS${code}: ${text} Trace ID: ${trace} Correlation ID: ${correlation} Timestamp: ${timestamp}`,
      error_codes: [code],
      timestamp,
      trace_id: trace,
      correlation_id: correlation,
    },
  });
}

export const invalidClient = (code: number, text: string) => entraError("invalid_client", code, text);
export const badSignature = () => invalidClient(700027, "Client assertion failed signature validation.");
