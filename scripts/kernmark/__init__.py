"""Label GPU work from Python. Without the preloaded shim, all of this does nothing.

with kernmark.scope("decode", flops=2e9):
    ...
"""

from kernmark.live import enable
from kernmark.scopes import scope

__all__ = ["enable", "scope"]
