"""Zooniverse's classifications: the CSV export, and both shapes of the live stream.

They give a vote the same event id, so a backfill may overlap the stream.
"""

from crowdtally.service.files.zooniverse.classifications import recognises, recognises_stream
from crowdtally.service.files.zooniverse.live import stream_delivery, stream_events
from crowdtally.service.files.zooniverse.reading import read, read_stream

__all__ = ["read", "read_stream", "recognises", "recognises_stream", "stream_delivery", "stream_events"]
