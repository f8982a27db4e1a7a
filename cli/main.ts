import { explainError } from "./client.ts";
import { program } from "./program.ts";
import { say } from "./terminal.ts";

// A reader that has gone, as with `| head` or a closed terminal, must not stop a swarm from being wound down.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", () => {
    process.exitCode = 1;
  });
}

try {
  await program.parseAsync();
} catch (error) {
  say(`error: ${explainError(error)}`);
  process.exit(1);
}
