"""Parses Markdown into a tree of harmless tags, so that the page never has to parse HTML."""

from collections.abc import Container

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from pydantic import JsonValue

from store.projections.board import CITATION

# Links and images stay plain text, because a model could use one to leak data to any host.
_PARSER = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])


def tree(text: str, findings: Container[str]) -> list[JsonValue]:
    """Parse Markdown into nodes, each a string or `[tag, *nodes]`.

    A citation of one of `findings` becomes `["cite", id]`, and a fenced diff `["diff", text]`.
    """
    return _nodes(SyntaxTreeNode(_PARSER.parse(text)), findings)


def _nodes(node: SyntaxTreeNode, findings: Container[str]) -> list[JsonValue]:
    match node.type:
        case "text":
            return _cited(node.content, findings)
        case "softbreak" | "hardbreak":
            return [["br"]]
        case "code_inline":
            return [["code", node.content]]
        case "fence" | "code_block":
            is_diff = node.type == "fence" and node.info.strip() == "diff"
            return [["diff" if is_diff else "pre", node.content.rstrip()]]
    children = [each for child in node.children for each in _nodes(child, findings)]
    return children if node.type in ("root", "inline") else [[node.tag, *children]]


def _cited(text: str, findings: Container[str]) -> list[JsonValue]:
    nodes: list[JsonValue] = []
    start = 0
    for match in CITATION.finditer(text):
        if match[0] in findings:
            bracketed = text[match.start() - 1 : match.end() + 1] == f"[{match[0]}]"
            nodes += [text[start : match.start() - bracketed], ["cite", match[0]]]
            start = match.end() + bracketed
    return [node for node in (*nodes, text[start:]) if node]
