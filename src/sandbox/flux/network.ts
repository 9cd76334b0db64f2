import { Duplex } from "node:stream";
import type { Service, Surroundings } from "../service.ts";

/** The outside world as a pod sees it. */
export interface Network {
  readonly call: Surroundings["call"];
  /** Throws as Go's dialer would when the host cannot be reached. */
  dial(host: string, port: number): Duplex;
}

/** Two ends of a connection. Delivery is asynchronous, as on a socket, because ssh2 is not re-entrant. */
function socketPair(): [Duplex, Duplex] {
  const end = (peer: () => Duplex) =>
    new Duplex({
      allowHalfOpen: false,
      read() {},
      write(chunk, _encoding, done) {
        setImmediate(() => peer().push(chunk));
        done();
      },
      final(done) {
        setImmediate(() => peer().push(null));
        done();
      },
      destroy(error, done) {
        setImmediate(() => peer().push(null));
        done(error);
      },
    });
  const near: Duplex = end(() => far);
  const far: Duplex = end(() => near);
  return [near, far];
}

export function podNetwork({ call }: Surroundings, services: Service[]): Network {
  return {
    call,
    dial(host, port) {
      const accept = services.map((service) => service.tunnel?.(host, port)).find(Boolean);
      if (!accept) throw new Error(`dial tcp ${host}:${port}: connect: connection refused`);
      const [near, far] = socketPair();
      accept(far);
      return near;
    },
  };
}
