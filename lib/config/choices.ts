// Apart from the schemas, so that the command line can list these without loading zod.

export const SANDBOX_CHOICES = ["auto", "bubblewrap", "landlock", "seatbelt", "off"] as const;
export type SandboxChoice = typeof SANDBOX_CHOICES[number];

export const PERMISSION_MODES = ["auto", "ask", "deny"] as const;
export type PermissionMode = typeof PERMISSION_MODES[number];

export const OBSERVE_PROFILES = ["default", "long_shell", "web_extract"] as const;
export type ObserveProfile = typeof OBSERVE_PROFILES[number];
