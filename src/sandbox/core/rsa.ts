import { generateKeyPair } from "node:crypto";
import { promisify } from "node:util";

// With the usual exponent, 65537, OpenSSL searches for primes the FIPS way, which takes three times as long.
const publicExponent = 65521;

export const newRsaKeys = () => promisify(generateKeyPair)("rsa", { modulusLength: 2048, publicExponent });
