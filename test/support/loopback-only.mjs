// Loaded into every test process and every Node program that a test starts.
import net from "node:net";

const loopback = new net.BlockList();
loopback.addSubnet("127.0.0.0", 8);
loopback.addAddress("::1", "ipv6");

export function isLoopback(host) {
  return host === "localhost" || (net.isIP(host) !== 0 && loopback.check(host, net.isIPv6(host) ? "ipv6" : "ipv4"));
}

function hostOf(args) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  if (typeof first === "object") return first.path ? "localhost" : (first.host ?? "localhost");
  return typeof second === "string" ? second : "localhost";
}

const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function guardedConnect(...args) {
  const host = hostOf(args);
  if (isLoopback(host)) return connect.apply(this, args);
  const error = new Error(`A test tried to connect to ${host}; only loopback is allowed.`);
  // Thrown a second time where no retry loop can swallow it.
  process.nextTick(() => {
    throw error;
  });
  throw error;
};
