from .played import PlayedLevel as PlayedLevel
from .playing.stream import Segment as Segment
from .playing.stream import stream_segments as stream_segments
