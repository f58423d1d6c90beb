"""The classes of ``schema.settings``, under the module name that programs import them by."""

from crowdtally.model.schema.settings import Retirement, Settings

__all__ = ["Retirement", "Settings"]
