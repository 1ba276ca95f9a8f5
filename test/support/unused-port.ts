import { once } from "node:events";
import { createServer } from "node:net";

const PORTS_PER_PROCESS = 20;
// Above the ports that fetch refuses, and below those that the system hands out.
let nextPort = 10_240 + (process.pid % 1000) * PORTS_PER_PROCESS;

/** A port on which nothing listens. Unlike one that was just freed, it is not given to another test's server. */
export async function unusedPort() {
  for (;;) {
    const port = nextPort++;
    const probe = createServer();
    try {
      await once(probe.listen(port, "127.0.0.1"), "listening");
    } catch (error) {
      if (error.code === "EADDRINUSE") continue;
      throw error;
    }
    await once(probe.close(), "close");
    return port;
  }
}

export const unusedUrl = async () => `http://127.0.0.1:${await unusedPort()}`;
