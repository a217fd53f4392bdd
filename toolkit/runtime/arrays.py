"""Names for the arrays that pass between the parts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Ids = NDArray[np.int64]
Floats = NDArray[np.float32]
