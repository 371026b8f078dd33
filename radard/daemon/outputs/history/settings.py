"""The [history] table."""

from typing import Annotated

import msgspec


class HistorySettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    enabled: bool = True
    keep_days: Annotated[float, msgspec.Meta(gt=0, le=3650)] = 30.0
    max_mb: Annotated[float, msgspec.Meta(ge=1, le=1000)] = 20.0
