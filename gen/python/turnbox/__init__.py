"""Connects to a turnbox server. The messages, enums and stubs are in `turnbox.v1`."""

from turnbox._dial import dial, dial_async
from turnbox._failure import failure_of

__all__ = ["dial", "dial_async", "failure_of"]
