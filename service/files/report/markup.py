"""HTML in which every text is escaped unless it was made here."""

import re
from collections.abc import Iterable
from html import escape

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")


class Html(str):
    """Markup that is safe to put in a page as it is."""


Content = str | Iterable["Content"]


def tag(name: str, *content: Content, **attributes: str) -> Html:
    """An element. Its name may carry classes.

    >>> tag("p.note", "1 < 2", tag("b", "!"), title='"')
    '<p class="note" title="&quot;">1 &lt; 2<b>!</b></p>'
    """
    name, *classes = name.split(".")
    written = {"class": " ".join(classes), **attributes} if classes else attributes
    opening = "".join(f' {key.replace("_", "-")}="{_text(value)}"' for key, value in written.items())
    return Html(f"<{name}{opening}>{_joined(content)}</{name}>")


def named(text: str) -> Html:
    """A user's id or label, isolated so that right-to-left marks in it cannot reorder its neighbours."""
    return tag("bdi", text) if len(text) <= 40 else tag("bdi", f"{text[:18]}…{text[-20:]}", title=text)


def table(kind: str, headings: Iterable[str], rows: Iterable[Iterable[Content]]) -> Html:
    head = tag("thead", tag("tr", (tag("th", heading, scope="col") for heading in headings)))
    body = tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows))
    return scrolling(tag(f"table.{kind}", head, body))


def scrolling(content: Html) -> Html:
    return tag("div.scroll", content, tabindex="0")


def _joined(content: Content) -> str:
    if isinstance(content, Html):
        return content
    return _text(content) if isinstance(content, str) else "".join(map(_joined, content))


def _text(text: str) -> str:
    return escape(_CONTROL.sub("\ufffd", text))
