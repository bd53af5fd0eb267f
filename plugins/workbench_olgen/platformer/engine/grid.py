"""A level as the engine takes it: a grid of the Mario AI Framework's characters."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

# A level's characters as ASCII codes: uint8 of shape (16, columns), the top row first.
Grid: TypeAlias = NDArray[np.uint8]

ROWS = 16
SEGMENT = 16  # columns in a segment
SKY = ord("-")
CHARACTERS = "-|MFX#Db<>[]tTB*%SQ!C?@UL12ogEkryGKRY"
MAX_COLUMNS = 100_000
