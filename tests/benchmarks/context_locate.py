"""Measure how often `locate` has the right file in its 12, against plain search.

    python -m tests.benchmarks.context_locate [PACKAGE ...]

A question is the first sentence of a docstring in an installed package, and its answer is that
docstring's file. Every docstring is taken out of the files first, so none gives its own answer.
Plain search is what a few greps tell: files by how many of the words they hold, then by hits.
The questions are drawn with a fixed seed.
"""

import ast
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from random import Random
from statistics import fmean

import anyio

from agents.features.context.file_search import FileSearch
from agents.features.context.locate import MAX_CANDIDATES, MAX_SHOWN, ranked, state_of
from judges.panel import Panel
from judges.points.files_locate import Locate

PACKAGES = ("sqlalchemy", "networkx")
QUESTIONS = 20


def read_package(name):
    """Return its files without their docstrings, and each question with its answer."""
    root = Path(find_spec(name).origin).parent
    files, questions = {}, {}
    for file in sorted(root.rglob("*.py")):
        path, text = str(file.relative_to(root.parent)), file.read_text()
        lines = text.split("\n")
        for node in ast.walk(ast.parse(text)):
            is_scope = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
            if is_scope and (docstring := ast.get_docstring(node)):
                start, end = node.body[0].lineno - 1, node.body[0].end_lineno
                lines[start:end] = [""] * (end - start)
                sentence = " ".join(re.split(r"\.\s|\n\n", docstring)[0].split()).rstrip(".")
                if re.fullmatch(r"[A-Za-z,'-]+( [A-Za-z,'-]+){3,14}", sentence):
                    questions.setdefault(sentence, set()).add(path)
        files[path] = "\n".join(lines)
    clear = [
        (sentence, *paths)
        for sentence, paths in questions.items()
        if len(paths) == 1 and "/tests/" not in min(paths)
    ]
    return files, Random(0).sample(clear, min(len(clear), QUESTIONS))


def plain_search(question, lowered):
    words = {word for word in re.findall(r"[a-z]+", question.lower()) if len(word) > 3}

    def rank(path):
        hits = [lowered[path].count(word) for word in words]
        return sum(map(bool, hits)), sum(hits)

    return sorted(lowered, key=rank, reverse=True)[:MAX_SHOWN]


def candidates(question, files):
    search = FileSearch(question)
    for path, text in files.items():
        search.add(path, text)
    return search.best(MAX_CANDIDATES, files.get)


async def judged(panel, question, found):
    point = panel.point(Locate.name)
    states = [state_of(question, each) for each in found]
    likelihoods = [point.decide(each, (await panel.ask(point, each)).answers) for each in states]
    return ranked(found, likelihoods)


async def main(packages):
    panel = Panel("local", {}, environ={}, chat=None, small_model=None, warn=print)
    print("| Package | Files | Plain search | No judge | Local judge | Among the 40 |")
    print("|---|---|---|---|---|---|")
    every = []
    for name in packages:
        files, questions = read_package(name)
        lowered = {path: f"{path}\n{text}".lower() for path, text in files.items()}
        hits = []
        for question, answer in questions:
            found = candidates(question, files)
            lists = found[:MAX_SHOWN], await judged(panel, question, found), found
            paths = [plain_search(question, lowered), *([c.path for c in each] for each in lists)]
            hits.append([answer in each for each in paths])
        print_row(name, len(files), hits)
        every += hits
    print_row(f"All {len(every)} questions", "", every)


def print_row(name, files, hits):
    shares = " | ".join(f"{fmean(column):.0%}" for column in zip(*hits, strict=True))
    print(f"| {name} | {files} | {shares} |")


if __name__ == "__main__":
    anyio.run(main, sys.argv[1:] or PACKAGES)
