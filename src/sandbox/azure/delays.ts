/** How long each asynchronous change takes, in milliseconds. The real ones take minutes. */
export const delays = {
  registerProvider: 200,
  deleteGroup: 400,
  createCluster: 1000,
  updateCluster: 500,
  deleteCluster: 600,
  createPool: 500,
  updatePool: 300,
  deletePool: 200,
  writeFederatedCredential: 100,
} as const;
