"""A report's Markdown as HTML. An agent wrote it, so it brings no HTML and loads nothing."""

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from runner.model import printable


class _Reader(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """A path would lead into these pages, and not to the file that it means."""
        return url.lower().startswith(("https://", "http://", "mailto:"))


_READER = _Reader("js-default", {"html": False, "breaks": True})


def from_markdown(text: str) -> Markup:
    tokens = _READER.parse(printable(text))
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"  # below the page's and the card's own
        if style := token.attrs.pop("style", None):
            # A column's alignment. The page's policy allows no inline style.
            token.attrs["class"] = str(style).removeprefix("text-align:")
        if token.children:
            token.children = [part for child in token.children for part in _inert(child)]
    # Once more, since an entity can spell a control character.
    return Markup(printable(_READER.renderer.render(tokens, _READER.options, {})))


def _inert(token: Token) -> list[Token]:
    """A picture becomes a link to it, and a link shows where it leads."""
    if token.type == "image":
        opening = Token("link_open", "a", 1, attrs={"href": token.attrs["src"]})
        label = Token("text", "", 0, content=f"[picture: {token.content}]")
        return [*_inert(opening), label, Token("link_close", "a", -1)]
    if token.type == "link_open":
        token.attrs |= {"title": token.attrs["href"], "rel": "noreferrer", "target": "_blank"}
    return [token]
