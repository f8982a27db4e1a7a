import { settingsFromEnv } from "../serve/settings.ts";
import { startWorkerd, type Workerd, type WorkerdOptions } from "../serve/workerd.ts";

/** A run is removed whole, by `prune.ts`, so its server forgets nothing. Its token is the folder's own. */
const FIXED_SETTINGS = { SWARMDEX_TOKEN: "", SWARMDEX_RETENTION_DAYS: "3650", SWARMDEX_HISTORY_DAYS: "36500" };

type Options = Pick<WorkerdOptions, "stateDir" | "isTemporary" | "isPaused" | "ledger">;

/** The server of one local run. Its settings may hold keys, so they come from the environment each time. */
export function startRunServer(options: Options): Promise<Workerd> {
  const settings = { ...settingsFromEnv(), ...FIXED_SETTINGS };
  // A paused server has no alarms that could meet a database before it is migrated.
  return startWorkerd({ isTemporary: options.isPaused, ...options, port: 0, settings, quiet: true });
}
