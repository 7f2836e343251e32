# The profile of the scripted example agent. Run it from the repository's top folder: `deno task example`.
acp:
  agents:
    - name: example
      command: deno
      args: [run, --quiet, --no-config, --no-prompt, examples/scripted_agent.ts]
