const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Runs `cleanUp` after the action, however that ends, and also if a signal ends the process first. */
export async function cleaningUp<Result>(cleanUp: () => void, action: () => Promise<Result>): Promise<Result> {
  const end = (signal?: NodeJS.Signals): void => {
    for (const each of SIGNALS) process.off(each, end);
    cleanUp();
    if (signal) process.kill(process.pid, signal);
  };
  for (const signal of SIGNALS) process.on(signal, end);
  try {
    return await action();
  } finally {
    end();
  }
}
