from .played import PlayedLevel as PlayedLevel
