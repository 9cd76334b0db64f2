export interface CustomKind {
  readonly kind: string;
  readonly group: string;
  readonly version: string;
  /** Whether Flux 2.8 also serves it as v1beta2. */
  readonly hadBeta?: boolean;
}

export interface Component {
  readonly name: string;
  /** The image tag in each release. */
  readonly tags: Record<string, string>;
  readonly kinds: CustomKind[];
  readonly critical?: boolean;
  readonly storesArtifacts?: boolean;
}

const latestVersion = "v2.9.4";
export const standInVersions = ["v2.8.8", latestVersion];

const tags = (older: string, latest: string) => ({ "v2.8.8": older, [latestVersion]: latest });
const kinds = (area: string, version: string, names: string[], hadBeta = false) =>
  names.map((kind) => ({ kind, group: `${area}.fluxcd.io`, version, hadBeta }));

const sources = ["Bucket", "ExternalArtifact", "GitRepository", "HelmChart", "HelmRepository", "OCIRepository"];

export const components: Component[] = [
  {
    name: "source-controller",
    tags: tags("v1.8.5", "v1.9.4"),
    kinds: kinds("source.toolkit", "v1", sources),
    critical: true,
    storesArtifacts: true,
  },
  {
    name: "kustomize-controller",
    tags: tags("v1.8.5", "v1.9.4"),
    kinds: kinds("kustomize.toolkit", "v1", ["Kustomization"]),
    critical: true,
  },
  {
    name: "helm-controller",
    tags: tags("v1.5.5", "v1.6.3"),
    kinds: kinds("helm.toolkit", "v2", ["HelmRelease"]),
    critical: true,
  },
  {
    name: "notification-controller",
    tags: tags("v1.8.4", "v1.9.3"),
    kinds: [
      ...kinds("notification.toolkit", "v1beta3", ["Alert", "Provider"], true),
      ...kinds("notification.toolkit", "v1", ["Receiver"], true),
    ],
  },
  {
    name: "image-reflector-controller",
    tags: tags("v1.1.2", "v1.2.4"),
    kinds: kinds("image.toolkit", "v1", ["ImagePolicy", "ImageRepository"], true),
  },
  {
    name: "image-automation-controller",
    tags: tags("v1.1.4", "v1.2.4"),
    kinds: kinds("image.toolkit", "v1", ["ImageUpdateAutomation"], true),
  },
  {
    name: "source-watcher",
    tags: tags("v2.1.1", "v2.2.3"),
    kinds: kinds("source.extensions", "v1beta1", ["ArtifactGenerator"]),
    critical: true,
    storesArtifacts: true,
  },
];
