# mistermorph's config. Every key is optional: `mistermorph acp spawn --agent claude TASK` works without any.
# Check it with `mistermorph doctor`.
version: 1

timeout: 10m # the deadline of one task
sandbox: auto # or bubblewrap, landlock, seatbelt, off

acp:
  agents:
    # mistermorph acp spawn --agent reviewer "Review the last commit"
    - name: reviewer
      preset: claude # or codex, gemini, opencode, cursor: see `mistermorph acp agents`
      # inherit_env: [DATABASE_URL] # variables to pass on, beyond the basics and the agent's own key
      write_roots: [] # read-only; without this line it may write in the folder that you start in

# An API that agents may call without ever seeing its key.
# secrets:
#   allow_profiles: [github]
# auth_profiles:
#   github:
#     credential: { secret: "${GITHUB_TOKEN}" }
#     allow: { url_prefixes: ["https://api.github.com"], methods: [GET] }

# Let `mistermorph run` and `mistermorph mcp` hand tasks to the agents above.
# tools:
#   acp_spawn: { enabled: true }
