"""The search's pool: a binary heap of integers that each pack a priority, a ticket and a node."""

import numpy as np

from workbench_olgen.platformer.jit import inlined
from workbench_olgen.platformer.state import Record, Records, f32


@inlined
def push(heap: Records, tally: Record, priority: f32, ticket: int, node: int) -> None:
    """Add a node. The lowest priority leaves first, and among equals the lowest ticket."""
    bits = np.int64(f32(priority).view(np.int32))
    # Floats order as their bits do, except that negative ones come out reversed.
    rank = bits ^ 0x7FFFFFFF if bits < 0 else bits
    key = rank << 32 | ticket << 16 | node
    index = tally.pool
    tally.pool += 1
    while index > 0 and key < heap[(index - 1) >> 1]:
        heap[index] = heap[(index - 1) >> 1]
        index = (index - 1) >> 1
    heap[index] = key


@inlined
def pop(heap: Records, tally: Record) -> int:
    tally.pool -= 1
    first, key, size = heap[0], heap[tally.pool], tally.pool
    index, child = 0, 1
    while child < size:
        child += heap[child + 1] < heap[child]
        if key <= heap[child]:
            break
        heap[index] = heap[child]
        index, child = child, 2 * child + 1
    heap[index] = key
    return int(first & 0xFFFF)
