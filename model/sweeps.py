"""Another name for ``running.sweeps``."""

import sys

from crowdtally.model.running import sweeps

sys.modules[__name__] = sweeps
