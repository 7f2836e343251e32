import type { Broker } from "../broker/broker.ts";
import type { SandboxRequest } from "../sandbox/sandbox.ts";
import type { Context } from "./context.ts";
import type { RunEvent } from "./events.ts";
import type { Rights } from "./plan/rights.ts";

/** The broker as a confined program has it: each refusal counts among the run's denials. */
export function brokerFor({ authProfiles }: Rights, context: Context, emit: (event: RunEvent) => void): Broker {
  return {
    config: context.config,
    grant: authProfiles,
    redactor: context.secrets.redactor,
    onEvent(event) {
      emit(event);
      const { error_code, url: target, error: reason = "" } = event;
      if (error_code === "denied") emit({ type: "denied", action: "fetch", target, reason });
    },
  };
}

/** Lets the sandbox's scripts run `mistermorph fetch`, if the config has any auth profile to grant or to refuse. */
export function withFetch(request: SandboxRequest, broker: Broker): SandboxRequest {
  if (Object.keys(broker.config.auth_profiles).length === 0) return request;
  return { ...request, furnish: async (run) => (await import("./script_fetch.ts")).furnishFetch(run, request, broker) };
}
