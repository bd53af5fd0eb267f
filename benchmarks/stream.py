"""The time of a checked segment, and how many fail when they are replayed as whole levels.

python benchmarks/stream.py RUN [SEGMENTS]
"""

import resource
import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

from workbench_olgen import PlayedLevel, stream_segments

# A cut can put the start inside a wall, which is no fault of the stream, so there are few.
SEGMENTS_A_LEVEL = 1000

count = int(sys.argv[2]) if sys.argv[2:] else 10_000
stream, seconds, rejected, unplayable, megabytes = stream_segments(sys.argv[1]), [], [], 0, []
with threadpool_limits(1):
    for _ in range(count // SEGMENTS_A_LEVEL):
        tiles = []
        for _ in range(SEGMENTS_A_LEVEL):
            start = time.perf_counter()
            segment = next(stream)
            seconds.append(time.perf_counter() - start)
            rejected.append(segment.rejected)
            tiles.append(segment.tiles)
        unplayable += len(PlayedLevel(np.hstack(tiles)).unplayable)
        megabytes.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
median, slow = 1000 * np.percentile(seconds, [50, 99])
print(f"{median:.1f} ms a segment at the median, and {slow:.1f} ms at the 99th percentile")
print(f"segments by their rejected designs: {np.bincount(rejected).tolist()}")
print(f"{unplayable} of {len(seconds):,} unplayable ({unplayable / len(seconds):.2%})")
print(
    f"{megabytes[len(megabytes) // 10]:.0f} MB after a tenth, and {megabytes[-1]:.0f} MB at the end"
)
