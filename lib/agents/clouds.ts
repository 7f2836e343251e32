// A cloud's credentials open far more than a model, so only an agent that is set to use that cloud gets them.
import { isAbsolute, join } from "node:path";
import { resolveUserPath } from "../base/paths.ts";
import type { Adjustment, Variables } from "./adjustment.ts";

const pathsIn = (env: Variables, names: string[]): string[] =>
  names.flatMap((name) => env[name] ?? []).filter(isAbsolute);

export const isOn = (value: unknown): boolean => /^(1|true|yes|on)$/i.test(String(value).trim());

export function aws(env: Variables): Adjustment {
  const token = "AWS_BEARER_TOKEN_BEDROCK";
  // This token opens Bedrock alone, and is enough.
  if (env[token]) {
    const variables = [token, "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL*", "AWS_CA_BUNDLE"];
    return { variables, readPaths: pathsIn(env, ["AWS_CA_BUNDLE"]) };
  }
  const files = ["CONFIG", "SHARED_CREDENTIALS", "WEB_IDENTITY_TOKEN", "CONTAINER_AUTHORIZATION_TOKEN"];
  return {
    variables: ["AWS_*"],
    readPaths: [
      ...["config", "credentials", "sso/cache", "login/cache"].map((name) => resolveUserPath(`~/.aws/${name}`)),
      ...pathsIn(env, ["AWS_CA_BUNDLE", ...files.map((name) => `AWS_${name}_FILE`)]),
    ],
  };
}

export function googleCloud(env: Variables): Adjustment {
  const usual = join(
    resolveUserPath(env.CLOUDSDK_CONFIG || "~/.config/gcloud"),
    "application_default_credentials.json",
  );
  const [file = usual] = pathsIn(env, ["GOOGLE_APPLICATION_CREDENTIALS"]);
  return {
    variables: [
      ...["GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "GOOGLE_VERTEX_*", "GCLOUD_PROJECT", "GCP_PROJECT"],
      ...["CLOUDSDK_CONFIG", "CLOUD_ML_REGION", "VERTEX_*"],
    ],
    readPaths: [file],
  };
}

export function azure(env: Variables): Adjustment {
  const files = ["AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_FEDERATED_TOKEN_FILE"];
  return {
    variables: ["AZURE_CLIENT_*", "AZURE_TENANT_ID", "AZURE_AUTHORITY_HOST", ...files],
    readPaths: pathsIn(env, files),
  };
}
