import type { Message } from "@bufbuild/protobuf";
import type { ConnectError, ConnectRouter, HandlerContext } from "@connectrpc/connect";
import {
  encodeEnvelope,
  type UniversalHandler,
  type UniversalServerRequest,
  type UniversalServerResponse,
} from "@connectrpc/connect/protocol";
import { endStreamFlag, errorToJson } from "@connectrpc/connect/protocol-connect";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { arrivalOf } from "../api/gate.ts";
import type { Rpc } from "../api/handlers.ts";
import { invalid, TurnboxError } from "../core/errors.ts";
import { parseJson } from "../core/json.ts";
import { MAX_REQUEST_BYTES } from "./bounds.ts";
import type { Service } from "./service.ts";

export type NodeHandler = ReturnType<typeof connectNodeAdapter>;

const MAX_QUOTED_KEY_UNITS = 100;
const ENVELOPE_HEADER_BYTES = 5;

/** Serves every RPC over Connect and gRPC-Web, and leaves other paths to `fallback`. */
export function connectHandler(service: Service, fallback: NodeHandler): NodeHandler {
  return connectNodeAdapter({
    readMaxBytes: MAX_REQUEST_BYTES,
    // A misspelt `wouldIdle` must not become a silent false.
    jsonOptions: { ignoreUnknownFields: false },
    fallback,
    routes(router: ConnectRouter): void {
      for (const rpc of service.rpcs) mount(router, service, rpc);
    },
  });
}

function mount(router: ConnectRouter, { dispatcher }: Service, rpc: Rpc): void {
  const dispatch = rpc.method.methodKind === "unary" ? "unary" : "stream";
  const implementation = (request: Message, context: HandlerContext): unknown =>
    dispatcher[dispatch](
      rpc,
      () => request,
      arrivalOf(context.requestHeader.get("authorization") ?? undefined, context.signal),
    );
  router.rpc(rpc.method, implementation as never);
  const handler = router.handlers.pop() as UniversalHandler;
  const reword = (message: string): ConnectError => dispatcher.failed(rpc.method.name, decodingError(rpc, message));
  const reworded = async (request: UniversalServerRequest): Promise<UniversalServerResponse> =>
    withOurDecodingErrors(await handler(request), reword);
  router.handlers.push(Object.assign(reworded, handler));
}

/**
 * Connect decodes JSON before any handler or interceptor runs. Its errors lack our code and quote the request, and
 * there is no hook for them, so they are replaced in the finished response.
 */
function withOurDecodingErrors(
  response: UniversalServerResponse,
  reword: (message: string) => ConnectError,
): UniversalServerResponse {
  const { status, body, header } = response;
  const isStream = header?.get("content-type") === "application/connect+json";
  if (!body || (!isStream && status !== 400)) return response;
  header?.delete("content-length");

  function replace(chunk: Uint8Array): Uint8Array {
    if (isStream && chunk[0] !== endStreamFlag) return chunk;
    const sent = parseJson(Buffer.from(chunk.subarray(isStream ? ENVELOPE_HEADER_BYTES : 0)).toString()) as
      | { error?: object }
      | undefined;
    const {
      code,
      message = "",
      details,
    } = ((isStream ? sent?.error : sent) ?? {}) as Record<string, string | undefined>;
    if (code !== "invalid_argument" || details) return chunk;
    const error = errorToJson(reword(message), undefined);
    const bytes = Buffer.from(JSON.stringify(isStream ? { error } : error));
    return isStream ? encodeEnvelope(endStreamFlag, bytes) : bytes;
  }
  async function* replaced(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) yield replace(chunk);
  }
  return { ...response, body: replaced(body) };
}

/** Keeps the names from the decoder's message, and none of the values. */
function decodingError({ method }: Rpc, message: string): TurnboxError {
  const [, type, key] =
    /^cannot decode message turnbox\.v1\.(\w+) from JSON: key "(.*)" is unknown/s.exec(message) ?? [];
  if (type && key !== undefined) {
    return invalid(
      pathTo(method.input, type, key.slice(0, MAX_QUOTED_KEY_UNITS).toWellFormed()),
      "is not a known field",
    );
  }
  const [, owner, field] = /^cannot decode (?:field|oneof) turnbox\.v1\.(\w+)\.(\w+) from JSON/.exec(message) ?? [];
  if (owner && field)
    return invalid(pathTo(method.input, owner, field), "has the wrong type, or text that is not Unicode");
  return new TurnboxError("request_invalid", `the body is not a ${method.input.typeName}`);
}

/** The decoder names a field by its message's type. Callers know it by its path from the request. */
function pathTo(request: Rpc["method"]["input"], typeName: string, field: string): string {
  const paths = new Map([[request, ""]]);
  for (const [message, path] of paths) {
    if (message.name === typeName) return path + field;
    for (const each of message.fields)
      if (each.message && !paths.has(each.message)) paths.set(each.message, `${path}${each.name}.`);
  }
  return field;
}
