"""Measure the answers that a model gives from our packs: export, send, judge, send, score, and compare."""

import argparse
import os
from pathlib import Path

from benchmarks.recall import answers, batches, chats, product, references
from benchmarks.recall.model import HALVES, BenchmarkError

_SETS = {"locomo": (chats.load_locomo, references.locomo), "beam": (chats.load_beam, references.beam)}


def parser(work: Path) -> argparse.ArgumentParser:
    """Each step's `step(options)` returns what to print."""
    whole = argparse.ArgumentParser(prog="python -m benchmarks.recall answers", description=__doc__)
    steps = whole.add_subparsers(required=True)

    export = steps.add_parser("export", help="write a request for each question, with its pack")
    export.add_argument("run", type=Path, help="a new folder")
    export.add_argument("--model", required=True, help="the model that is to answer")
    export.add_argument("--data", type=Path, metavar="DIR")
    export.add_argument("--sets", nargs="*", choices=_SETS, default=list(_SETS))
    export.add_argument("--longmemeval", type=Path, metavar="FILE")
    export.add_argument("--mode", choices=[*product.MODES, "fts5"], default="hybrid", help="fts5 is the baseline")
    export.add_argument("--sample", type=int, metavar="N", help="draw this many questions from each set")
    export.add_argument("--seed", type=int, default=0)
    export.add_argument("--tokens", type=int, default=2000, help="each pack's budget")
    export.add_argument("--halves", nargs="+", choices=HALVES, default=HALVES)
    export.add_argument("--work", type=Path, default=work, metavar="DIR")
    export.set_defaults(step=_export)

    send = steps.add_parser("send", help="put requests to an OpenAI-compatible endpoint")
    send.add_argument("requests", type=Path)
    send.add_argument("replies", type=Path, help="those that it has already are not asked again")
    send.add_argument("--url", required=True, help="the part before /chat/completions")
    send.add_argument("--key-env", default="", metavar="NAME", help="the variable that holds the key")
    send.set_defaults(step=_send)

    judge = steps.add_parser("judge", help="import the answers, and write a request to judge each")
    judge.add_argument("run", type=Path)
    judge.add_argument("answers", type=Path)
    judge.add_argument("--model", required=True, help="the model that is to judge")
    judge.set_defaults(step=lambda options: answers.judge(options.run, options.answers, options.model))

    score = steps.add_parser("score", help="import the verdicts")
    score.add_argument("run", type=Path)
    score.add_argument("verdicts", type=Path)
    score.set_defaults(step=lambda options: answers.score(options.run, options.verdicts))

    compare = steps.add_parser("compare", help="compare two scored runs, question by question")
    compare.add_argument("runs", type=Path, nargs=2)
    compare.set_defaults(step=lambda options: answers.compare(*options.runs))
    return whole


def _export(options: argparse.Namespace) -> Path:
    if options.sets and not options.data:
        raise BenchmarkError("LoCoMo and BEAM are read from a folder. Pass --data DIR, or --sets with no name.")
    sources = [(*_SETS[name], options.data) for name in dict.fromkeys(options.sets)]
    if options.longmemeval:
        sources.append((chats.load_longmemeval, references.longmemeval, options.longmemeval))
    datasets = [load(path) for load, _, path in sources]
    gold = {key: text for _, read, path in sources for key, text in read(path).items()}
    setup = answers.Setup(options.mode, options.tokens, options.halves, options.model, options.sample, options.seed)
    return answers.export(options.run, datasets, gold, setup, options.work)


def _send(options: argparse.Namespace) -> Path:
    batches.send(options.requests, options.replies, options.url, os.environ.get(options.key_env))
    return Path(options.replies)
