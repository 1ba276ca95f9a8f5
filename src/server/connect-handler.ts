import type { Message } from "@bufbuild/protobuf";
import type { ConnectRouter, HandlerContext } from "@connectrpc/connect";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { arrivalOf } from "../api/gate.ts";
import type { Rpc } from "../api/handlers.ts";
import { MAX_REQUEST_BYTES } from "./bounds.ts";
import { checkJson } from "./decode-request.ts";
import type { Service } from "./service.ts";

export type NodeHandler = ReturnType<typeof connectNodeAdapter>;

/** Serves every RPC over Connect and gRPC-Web, and leaves other paths to `fallback`. */
export function connectHandler(service: Service, fallback: NodeHandler): NodeHandler {
  return connectNodeAdapter({
    readMaxBytes: MAX_REQUEST_BYTES,
    fallback,
    routes(router: ConnectRouter): void {
      for (const rpc of service.rpcs) mount(router, service, rpc);
    },
  });
}

function mount(router: ConnectRouter, { dispatcher }: Service, rpc: Rpc): void {
  const { name, input, methodKind } = rpc.method;
  const implementation = (request: Message, context: HandlerContext): unknown =>
    dispatcher[methodKind === "unary" ? "unary" : "stream"](
      rpc,
      () => request,
      arrivalOf(context.requestHeader.get("authorization") ?? undefined, context.signal),
    );
  // Connect decodes before any handler or interceptor runs. Its text decoder is the one step before that, in every
  // protocol and after decompression.
  const textDecoder = {
    decode(bytes: Uint8Array): string {
      try {
        return checkJson(input, bytes);
      } catch (error) {
        throw dispatcher.failed(name, error);
      }
    },
  };
  const jsonOptions = { ignoreUnknownFields: false, textDecoder };
  router.rpc(rpc.method, implementation as never, { jsonOptions });
}
