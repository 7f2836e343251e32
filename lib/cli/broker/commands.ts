import { fetchCommand } from "../../tools/fetch/flags.ts";
import { type Command, examples } from "../command.ts";

export function addBrokerCommands(program: Command): void {
  const fetch = fetchCommand().copyInheritedSettings(program)
    .addHelpText(
      "after",
      examples(
        "mistermorph fetch https://example.com",
        "mistermorph fetch --auth-profile jsonbill -X POST -d @invoice.json https://api.jsonbill.com/tasks/docs",
      ),
    )
    .action(async (url, flags, command) => (await import("./fetch.ts")).fetchHere(url, flags, command));
  program.addCommand(fetch);
}
