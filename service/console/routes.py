"""The routes of the console's files. They hold no project's data, so they need no token."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Request, Response
from xxhash import xxh3_64_hexdigest

router = APIRouter(include_in_schema=False)

POLICY = "; ".join(
    (
        "default-src 'none'",
        "script-src 'self'",
        "style-src 'self'",
        "connect-src 'self'",
        "img-src 'self' data: http: https:",  # a platform's images stay where the platform keeps them
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
        "require-trusted-types-for 'script'",
        "trusted-types 'none'",  # so no string can become markup, even by a mistake of ours
    )
)
DOCS_POLICY = POLICY.partition("; require-trusted-types-for")[0]
"""Swagger UI renders the routes' descriptions as markup. They are ours, and it shows answers as text."""
_SWAGGER_FILES = ("swagger-ui-bundle.js", "swagger-ui.css")
_FOLDER = Path(__file__).with_name("static")
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class _File(NamedTuple):
    content: bytes
    media_type: str
    tag: str


@cache
def _files() -> dict[str, _File]:
    """A request's path is only ever a key of this table, so it cannot reach anything else on the disk."""
    contents = {path: path.read_bytes() for path in _FOLDER.rglob("*") if path.suffix in _MEDIA_TYPES}
    return {
        path.relative_to(_FOLDER).as_posix(): _File(content, _MEDIA_TYPES[path.suffix], xxh3_64_hexdigest(content))
        for path, content in contents.items()
    }


@cache
def _swagger_file(name: str) -> _File:
    content = files("fastapi_offline").joinpath("static", name).read_bytes()
    return _File(content, _MEDIA_TYPES[Path(name).suffix], xxh3_64_hexdigest(content))


def _answer(request: Request, name: str, policy: str = POLICY) -> Response:
    if (file := _swagger_file(name) if name in _SWAGGER_FILES else _files().get(name)) is None:
        raise HTTPException(404, "the console has no such file")
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-cache", "ETag": f'"{file.tag}"'}
    if file.tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(file.content, media_type=file.media_type, headers=headers)


@router.api_route("/", methods=["GET", "HEAD"])
async def get_console(request: Request) -> Response:
    return _answer(request, "index.html")


@router.api_route("/docs", methods=["GET", "HEAD"])
async def get_docs(request: Request) -> Response:
    return _answer(request, "docs.html", DOCS_POLICY)


@router.api_route("/console/{name:path}", methods=["GET", "HEAD"])
async def get_console_file(request: Request, name: str) -> Response:
    return _answer(request, name)
