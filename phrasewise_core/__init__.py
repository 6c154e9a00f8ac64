"""What JSC and PESN share. Only the names exported here are public."""

from phrasewise_core.errors import UserError

__all__ = ["UserError"]
__version__ = "0.2.0"
