"""The HTTP client of the commands that talk to a running service."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import httpx
import msgspec

from crowdtally.service.errors import InputError, ServiceError
from crowdtally.service.events.fields import check_project

DEFAULT_URL = "http://127.0.0.1:8000"
_BUSY = (429, 503)
_ATTEMPTS = 8


class Client:
    """One project of a service. A refusal raises InputError; a service that fails or is away, ServiceError."""

    def __init__(self, url: str, project: str, token: str | None = None) -> None:
        try:
            check_project(project)
            address = httpx.URL(url)
        except (ValueError, httpx.InvalidURL) as error:
            raise InputError(str(error)) from None
        if address.scheme not in ("http", "https") or not address.host:
            raise InputError(f"{url!r} is not an address such as {DEFAULT_URL}")
        if token and not (token.isascii() and token.isprintable()):
            raise InputError("the token has characters that no token has")
        self._url = url
        self._http = httpx.Client(
            base_url=f"{url.rstrip('/')}/v1/projects/{project}",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx.Timeout(120, connect=10),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def send(self, events: Sequence[object], *, wait: bool = False) -> dict[str, Any]:
        """Post events, and return the answer: `accepted`, `rejected` and, when waiting, `applied`.

        A busy service is asked again, which is harmless for events that have ids.
        """
        answer: dict[str, Any] = self.request("POST", "/events", {"wait": wait}, msgspec.json.encode(events))
        return answer

    def request(self, method: str, path: str, query: Mapping[str, Any] | None = None, body: bytes = b"") -> Any:
        """Call a route under the project, and return its JSON, or None where it has no content."""
        with self._open(method, path, query, body) as response:
            content = response.read()
        try:
            return msgspec.json.decode(content) if content else None
        except msgspec.DecodeError:
            raise ServiceError(f"{self._url} does not answer as crowdtally does") from None

    def download(self, path: str, query: Mapping[str, Any] | None = None) -> Iterator[bytes]:
        """Stream the body of a GET route under the project."""
        with self._open("GET", path, query, b"") as response:
            yield from response.iter_bytes()

    @contextmanager
    def _open(self, method: str, path: str, query: Mapping[str, Any] | None, body: bytes) -> Iterator[httpx.Response]:
        headers = {"Content-Type": "application/json"} if body else {}
        try:
            for attempt in range(_ATTEMPTS):
                with self._http.stream(method, path, params=query, content=body, headers=headers) as response:
                    if response.is_success:
                        yield response
                        return
                    if response.status_code not in _BUSY or attempt == _ATTEMPTS - 1:
                        raise _refusal(response)
                time.sleep(min(0.25 * 2**attempt, 8))
        except httpx.HTTPError as error:
            raise ServiceError(f"no answer from {self._url} ({error}); is `crowdtally serve` running?") from None


def _refusal(response: httpx.Response) -> Exception:
    response.read()
    try:
        detail = response.json()["detail"]
    except (ValueError, KeyError, TypeError):
        detail = response.reason_phrase
    kind = InputError if response.is_client_error else ServiceError
    return kind(f"the service answered {response.status_code}: {detail}")
