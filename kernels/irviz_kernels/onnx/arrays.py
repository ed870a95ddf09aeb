"""Names for what the kernels take and give."""

from typing import Any, TypeAlias

import numpy as np

# An array with a value: on the host, outside any jit.
HostArray: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Ints: TypeAlias = tuple[int, ...]
