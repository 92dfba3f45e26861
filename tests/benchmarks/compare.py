"""Run hive and its peers side by side, and print the tables of docs/architecture.md.

    python -m tests.benchmarks.compare PEERS_PYTHON [--repeats 5]

The frameworks take turns, each in a process of its own, and each must reload its whole history at
the end. Time leaves out imports, the creation of schemas and shutdown. Memory includes them. The
disk figure leaves out hive's search index, which the peers do not have. The table has medians.
Below it, each run of hive is set against the best peer of the same round. A peer that is far behind
the best in the first round runs only that once, as does hive's long run.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median

PEERS = ("langgraph-delta", "langgraph-delta-sync", "openai-agents", "dbos")
FAR_BEHIND = 0.67
FIGURES = ("seconds", "turns_per_s", "bytes_on_disk", "peak_rss_mb", "replay_s", "bytes_with_index")


def trial(command, agents, turns):
    command = [*command, "--agents", str(agents), "--turns", str(turns)]
    line = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(line, end="", file=sys.stderr)
    return json.loads(line)


def rounds_of(commands, agents, turns, repeats):
    """The contenders take turns, so that a slow minute of the machine falls on all of them."""
    first = {name: trial(command, agents, turns) for name, command in commands.items()}
    best = max(first[peer]["turns_per_s"] for peer in PEERS)
    close = [x for x in commands if x == "hive" or first[x]["turns_per_s"] >= FAR_BEHIND * best]
    later = ({x: trial(commands[x], agents, turns) for x in close} for _ in range(repeats - 1))
    return [first, *(first | each for each in later)]


def medians(rounds):
    return {
        name: first
        | {key: median(each[name][key] for each in rounds) for key in FIGURES if key in first}
        for name, first in rounds[0].items()
    }


def row(*cells):
    print("|", " | ".join(cells), "|")


def spread(figures, digits):
    middle, low, high = (f"{each(figures):,.{digits}f}" for each in (median, min, max))
    return f"{middle} ({low} to {high})"


def print_speeds(shape, rounds):
    ours = [each["hive"]["turns_per_s"] for each in rounds]
    best = [max(each[peer]["turns_per_s"] for peer in PEERS) for each in rounds]
    ratios = [own / other for own, other in zip(ours, best, strict=True)]
    print(f"Turns a second, {shape}: {spread(ours, 0)}, and the best peer {spread(best, 0)}")
    print(f"  hive over the best peer in each run: {', '.join(f'{each:.2f}' for each in ratios)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers_python")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    hive = {"hive": [sys.executable, "-m", "tests.benchmarks.turns"]}
    script = str(Path(__file__).with_name("peers.py"))
    everyone = hive | {peer: [args.peers_python, script, peer] for peer in PEERS}
    rounds = {
        f"{agents} x {turns}": rounds_of(everyone, agents, turns, args.repeats)
        for agents, turns in ((1, 500), (64, 20))
    }
    alone, many = map(medians, rounds.values())
    long = trial(hive["hive"], 1, 5000)

    columns = {
        "Turns a second, 1 x 500": (alone, "turns_per_s", 1, max),
        "Turns a second, 64 x 20": (many, "turns_per_s", 1, max),
        "Disk (MB), 1 x 500": (alone, "bytes_on_disk", 1e6, min),
        "Peak memory (MB), 64 x 20": (many, "peak_rss_mb", 1, min),
    }
    row("", *columns)
    row(*["---"] * (len(columns) + 1))
    for name in everyone:
        figures = (f"{runs[name][key] / unit:,.1f}" for runs, key, unit, _ in columns.values())
        row(f"{name} {alone[name]['version']}", *figures)
    ratios = (
        f"{runs['hive'][key] / best(runs[peer][key] for peer in PEERS):.2f}"
        for runs, key, _, best in columns.values()
    )
    row("hive over the best peer", *ratios)

    print()
    for shape, each in rounds.items():
        print_speeds(shape, each)
    short = alone["hive"]
    print(
        f"\nA turn at 5,000 turns over one at 500: {short['turns_per_s'] / long['turns_per_s']:.2f}"
    )
    print(f"Disk at 1 x 500 once it is searched: {short['bytes_with_index'] / 1e6:.1f} MB")
    for run in (short, many["hive"], long):
        shape = f"{run['agents']} x {run['turns']}"
        print(f"Replay over the live run, {shape}: {run['replay_s'] / run['seconds']:.2f}")


if __name__ == "__main__":
    main()
