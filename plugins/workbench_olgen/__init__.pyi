from .design.stream import Segment as Segment
from .design.stream import stream_segments as stream_segments
from .scoring.played import PlayedLevel as PlayedLevel
