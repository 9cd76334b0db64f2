/** How long each asynchronous change takes, in milliseconds. The real ones take minutes. */
const milliseconds = {
  registerProvider: 200,
  deleteGroup: 400,
  createCluster: 1000,
  updateCluster: 500,
  deleteCluster: 600,
  createPool: 500,
  updatePool: 300,
  deletePool: 200,
  writeFederatedCredential: 100,
  changeResource: 200,
};

export type Delays = Readonly<typeof milliseconds>;

export const scaledDelays = (scale: number) =>
  Object.fromEntries(Object.entries(milliseconds).map(([change, ms]) => [change, ms * scale])) as Delays;
