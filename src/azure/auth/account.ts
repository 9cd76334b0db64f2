import { ProblemError } from "../../common/problem.ts";
import { annotations } from "../../engine/annotations.ts";
import type { Context, Session } from "../../engine/session.ts";
import { isGuid } from "../ids.ts";
import { azAccount } from "./az-login.ts";
import { type Cloud, cloudIn, publicCloud } from "./clouds.ts";
import { required, type SignIn, signInFrom } from "./sign-in.ts";

/** Who signs in, and where. */
export interface Account {
  /** Equal for equal credentials in one cloud. Every cache is keyed by it. */
  readonly key: string;
  readonly cloud: Cloud;
  readonly subscriptionId: string;
  readonly signIn: SignIn;
}

export function accountFor(context: Context): Promise<Account> {
  const { session, manifest } = context;
  return context.cached(
    `azure account ${manifest.namespace} ${manifest.annotations[annotations.credentialFrom]}`,
    async () => {
      const name = manifest.annotations[annotations.credentialFrom];
      if (name !== undefined || (await session.secrets(manifest.namespace, "garboard-credential"))) {
        throw new ProblemError({
          code: "azure-credential-incomplete",
          message: "Azure credentials in Secrets are not supported.",
          fix: "Put the credential in the environment, and remove the Secret and the annotation.",
        });
      }
      return session.shared("azure global account", () => globalAccount(session));
    },
  );
}

async function globalAccount({ env, redactor }: Session): Promise<Account> {
  redactor.hide(env.AZURE_CLIENT_SECRET);
  redactor.hide(env.AZURE_CLIENT_CERTIFICATE_PASSWORD);
  const named = cloudIn(env);
  const signIn = signInFrom(env);
  if (signIn) {
    const subscriptionId = required(env, "AZURE_SUBSCRIPTION_ID", isGuid).toLowerCase();
    return { key: "global", cloud: named ?? publicCloud, subscriptionId, signIn };
  }
  const { subscriptionId, cloud } = await azAccount(env);
  if (!cloud || (named && named !== cloud)) {
    throw new ProblemError({
      code: "azure-cloud-mismatch",
      message: `The Azure CLI is signed in to ${cloud?.name ?? "an unknown cloud"}, not to ${named?.name ?? "a known one"}.`,
      fix: "Choose the cloud with `az cloud set`, then run `az login` again.",
    });
  }
  return { key: "global", cloud, subscriptionId, signIn: { method: "az login", subscriptionId } };
}
