"""The event ids that a project has seen."""

from collections.abc import Iterable, Sequence

from xxhash import xxh3_128_digest

_DIGEST_BYTES = 16
_CHUNK_BYTES = 256 * _DIGEST_BYTES


class SeenIds:
    """Keeps 128-bit digests, not the ids, which may name people. They are stored in numbered chunks."""

    def __init__(self, chunks: Iterable[tuple[str, bytes]] = ()) -> None:
        self._digests: set[bytes] = set()
        self._last_number, self._last = 0, b""
        self._unsaved: dict[bytes, None] = {}
        for key, chunk in chunks:
            self._digests.update(chunk[at : at + _DIGEST_BYTES] for at in range(0, len(chunk), _DIGEST_BYTES))
            if int(key) >= self._last_number:
                self._last_number, self._last = int(key), chunk

    def add(self, event_id: str) -> bool:
        """Note an id, and return whether it is new."""
        digest = xxh3_128_digest(event_id.encode())
        if digest in self._digests:
            return False
        self._digests.add(digest)
        self._unsaved[digest] = None
        return True

    def add_all(self, event_ids: Sequence[str]) -> bool:
        """Note all these ids if they are new and distinct, else none. Return which it was."""
        digests = dict.fromkeys(map(xxh3_128_digest, map(str.encode, event_ids)))
        if len(digests) < len(event_ids) or not self._digests.isdisjoint(digests):
            return False
        self._digests.update(digests)
        self._unsaved.update(digests)
        return True

    def discard(self, event_id: str) -> None:
        """Forget an id that was added since the last `changes`."""
        digest = xxh3_128_digest(event_id.encode())
        self._digests.remove(digest)
        del self._unsaved[digest]

    def changes(self) -> dict[str, bytes]:
        if not self._unsaved:
            return {}
        tail, chunks = self._last + b"".join(self._unsaved), {}
        self._unsaved.clear()
        for number, at in enumerate(range(0, len(tail), _CHUNK_BYTES), self._last_number):
            self._last_number, self._last = number, tail[at : at + _CHUNK_BYTES]
            chunks[str(number)] = self._last
        return chunks
