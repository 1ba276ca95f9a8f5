import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createSecureServer, type ServerHttp2Session } from "node:http2";
import type { AddressInfo, Socket } from "node:net";
import { codeToHttpStatus } from "@connectrpc/connect/protocol-connect";
import { arrivalOf, type Call } from "../api/gate.ts";
import { type HttpReply, type HttpRoute, textReply } from "../api/http-route.ts";
import { type Address, bindFailure, type Listener, withoutBrackets } from "./address.ts";
import { KEEP_ALIVE_PING_MS, MAX_SESSION_MEMORY_MB } from "./bounds.ts";
import { connectHandler, type NodeHandler } from "./connect-handler.ts";
import { isFromKnownHost } from "./host-check.ts";
import { httpRoutes } from "./http-routes.ts";
import type { Service } from "./service.ts";
import type { KeyPair } from "./tls.ts";

/** Longer than the idle time of common clients and proxies, so that they are the ones to close a connection. */
const IDLE_CONNECTION_MS = 75_000;

export async function listenHttp(service: Service, address: Address, keyPair: KeyPair | undefined): Promise<Listener> {
  const handler = requestHandler(service);
  const keepAlive = { keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_PING_MS };
  const server = keyPair
    ? createSecureServer(
        { ...keyPair, ...keepAlive, allowHTTP1: true, maxSessionMemory: MAX_SESSION_MEMORY_MB },
        handler,
      )
    : createServer({ ...keepAlive, keepAliveTimeout: IDLE_CONNECTION_MS }, handler);

  // `close` sends no GOAWAY and waits for ever on a connection that stays open, so they are tracked here.
  const sockets = new Set<Socket>();
  const sessions = new Set<ServerHttp2Session>();
  const track =
    <Each extends Socket | ServerHttp2Session>(open: Set<Each>) =>
    (each: Each): void => {
      open.add(each);
      each.once("close", () => open.delete(each));
    };
  server.on("connection", track(sockets));
  server.on("session", track(sessions));

  try {
    await once(server.listen(address.port, withoutBrackets(address.host)), "listening");
  } catch (error) {
    throw bindFailure("--http", address, error as Error);
  }
  server.on("error", (error: Error) =>
    service.log.error({ err: error }, "the HTTP listener could not take a connection"),
  );
  return {
    address: { ...address, port: (server.address() as AddressInfo).port },
    close(): Promise<void> {
      for (const session of sessions) session.close();
      return new Promise((resolve) => server.close(() => resolve()));
    },
    destroy(): void {
      for (const socket of sockets) socket.destroy();
    },
  };
}

function requestHandler(service: Service): NodeHandler {
  const routes = httpRoutes(service);
  const serveRpc = connectHandler(service, async (request, response) => {
    // HTTP/2's compatibility classes have all of these two that is used here.
    const reply = await serveRoute(service, routes, request as IncomingMessage, response as ServerResponse);
    respond(response as ServerResponse, reply);
  });
  return (request, response) => {
    if (request.httpVersionMajor === 1) {
      // Taken now, because a request whose body is not read to its end loses its socket.
      const { socket } = request;
      // A connection that was busy when the listener closed would otherwise stay open.
      response.once("finish", () => service.gate.isStopping && socket.end());
      if (service.gate.isStopping) response.setHeader("connection", "close");
    }
    if (!isFromKnownHost(request.headers, service.engine.settings.http)) {
      respond(response as ServerResponse, textReply(403, "This Host or Origin is not in http.allowedHosts."));
    } else if (!request.url?.startsWith("/")) {
      respond(response as ServerResponse, textReply(400, "The request must name a path."));
    } else {
      serveRpc(request, response);
    }
  };
}

async function serveRoute(
  { gate, dispatcher, metrics }: Service,
  routes: readonly HttpRoute[],
  request: IncomingMessage,
  response: ServerResponse,
): Promise<HttpReply> {
  const [path, ...query] = (request.url as string).split("?");
  const route = routes.find((each) => each.path === path);
  if (!route) return textReply(404, "There is nothing at this path.");
  if (route.method !== (request.method === "HEAD" ? "GET" : request.method))
    return textReply(405, `Use ${route.method}.`);

  const { headers } = request;
  const asked = { query: new URLSearchParams(query.join("?")), headers, body: request };
  const gone = new AbortController();
  response.once("close", () => gone.abort());
  let call: Call | undefined;
  try {
    if (route.rule === "open") return await route.handle(asked);
    const startedMs = performance.now();
    call = gate.enter(route.rule, arrivalOf(headers.authorization, gone.signal));
    const reply = await route.handle(asked, call);
    metrics.countCall(route.path, "ok", performance.now() - startedMs);
    return reply;
  } catch (error) {
    const { code, rawMessage } = dispatcher.failed(route.path, error);
    return textReply(codeToHttpStatus(code), rawMessage);
  } finally {
    call?.end();
  }
}

function respond(response: ServerResponse, { status = 200, headers, body }: HttpReply): void {
  const challenge = status === 401 ? { "www-authenticate": "Bearer" } : {};
  response.writeHead(status, { "x-content-type-options": "nosniff", ...challenge, ...headers }).end(body);
}
