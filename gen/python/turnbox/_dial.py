import ipaddress
import os
import re
from importlib import resources
from typing import NamedTuple

import grpc

from turnbox._interceptors import AsyncStream, AsyncUnary, Blocking

_OPTIONS = [
    ("grpc.service_config", resources.files("turnbox").joinpath("service_config.json").read_text("utf-8")),
    ("grpc.service_config_disable_resolution", 1),
    # gRPC does not retry a request that is larger than this buffer, which holds 256 KiB by default.
    ("grpc.per_rpc_retry_buffer_size", 4 << 20),
    # Reconnect quickly, so that a retry finds the server as soon as it is back.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # A server that has vanished would otherwise leave a watch or a waiting drain open for good.
    ("grpc.keepalive_time_ms", 60_000),
    ("grpc.http2.max_pings_without_data", 0),
]


def dial(
    address: str | None = None,
    *,
    token: str | None = None,
    tls: grpc.ChannelCredentials | None = None,
    plaintext: bool = False,
) -> grpc.Channel:
    """A channel that sends the token and retries each call that is safe to repeat for about 30 s.

    Args:
        address: The gRPC port, as host:port. Default: $TURNBOX_ADDRESS, then 127.0.0.1:7411.
        token: Sent as a bearer token. Default: $TURNBOX_TOKEN.
        tls: Turns TLS on. Default: plaintext to loopback, and TLS with gRPC's roots to anywhere else.
        plaintext: Turns that default off, for a network that you trust with the token.
    """
    target, token, tls, options = _settle(address, token, tls, plaintext)
    channel = grpc.secure_channel(target, tls, options) if tls else grpc.insecure_channel(target, options)
    return grpc.intercept_channel(channel, Blocking(token))


def dial_async(
    address: str | None = None,
    *,
    token: str | None = None,
    tls: grpc.ChannelCredentials | None = None,
    plaintext: bool = False,
) -> grpc.aio.Channel:
    """`dial` for asyncio."""
    target, token, tls, options = _settle(address, token, tls, plaintext)
    interceptors: list[grpc.aio.ClientInterceptor] = [AsyncUnary(token), AsyncStream(token)]
    if tls:
        return grpc.aio.secure_channel(target, tls, options, interceptors=interceptors)
    return grpc.aio.insecure_channel(target, options, interceptors=interceptors)


class _Settings(NamedTuple):
    target: str
    token: str
    tls: grpc.ChannelCredentials | None
    options: list[tuple[str, object]]


def _settle(address: str | None, token: str | None, tls: grpc.ChannelCredentials | None, plaintext: bool) -> _Settings:
    address = address or os.environ.get("TURNBOX_ADDRESS") or "127.0.0.1:7411"
    parts = re.fullmatch(r"([^/]+):\d+", address)
    if not parts:
        raise ValueError("the address must be host:port, such as 127.0.0.1:7411")
    token = token or os.environ.get("TURNBOX_TOKEN", "").strip()
    # gRPC's own error would quote it.
    if not re.fullmatch(r"[!-~]*", token):
        raise ValueError("the token must be ASCII without spaces or line breaks")
    is_loopback = _is_loopback(parts[1].strip("[]"))
    if not (tls or plaintext or is_loopback):
        tls = grpc.ssl_channel_credentials()
    # gRPC would send even a loopback call, and its token, through $http_proxy.
    return _Settings(f"dns:///{address}", token, tls, [*_OPTIONS, ("grpc.enable_http_proxy", int(not is_loopback))])


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
