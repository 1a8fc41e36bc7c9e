"""A lesson's Markdown, drawn with no pictures and no HTML: a stranger's lesson reads no file."""

from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from lanescope.gui.theme import theme
from lanescope.gui.widgets import label
from lanescope.wording.speech import spoken


def markdown(text: str, role: str = "") -> QLabel:
    look = theme()
    mono = f"font-family:'{look.font(mono=True).families()[0]}'"
    style = (
        f"code {{ {mono}; color:{look.accent.name()} }} a {{ color:{look.accent.name()} }} "
        "pre { white-space:pre-wrap } p, pre, ul, ol, table { margin:5px 0 } "
        f"ul, ol {{ margin-left:{look.px(16)}px; -qt-list-indent:0 }} "
        "h1, h2, h3, h4 { font-size:medium } td, th { padding-right:8px }"
    )
    made = label(role=role, wrap=True)
    made.setTextFormat(Qt.TextFormat.RichText)
    made.setOpenExternalLinks(True)
    made.setText(f"<style>{style}</style>{html_of(spoken(text))}")
    return made


def html_of(text: str) -> str:
    html: str = _parser().render(text)
    return html


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.startswith(("https://", "http://"))


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False, "breaks": True}).enable("table").disable("image")
    parser.inline.ruler.before("emphasis", "operators", _keep_operator)
    return parser


def _keep_operator(state: StateInline, silent: bool) -> bool:
    """`__shared__` and `2*i + 3*j` are code, even with no backticks."""
    text, at = state.src, state.pos
    before, sign, after = text[at - 1] if at else " ", text[at], text[at + 1 : at + 2]
    is_product = (before.isalnum() or before in ")]") and (after.isalnum() or after == "(")
    if not (sign == "_" or (sign == "*" and is_product)):
        return False
    state.pending += "" if silent else sign
    state.pos += 1
    return True
