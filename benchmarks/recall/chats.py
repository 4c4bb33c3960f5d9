"""Loaders for the three conversation data sets."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks.recall.model import HALVES, BenchmarkError, Corpus, Dataset, Place, Question, Unit, file_hashes

LOCOMO_TUNING = {"conv-26", "conv-41", "conv-43", "conv-47", "conv-49"}
LOCOMO_CATEGORIES = {1: "1 multi-hop", 2: "2 temporal", 3: "3 open-domain", 4: "4 single-hop", 5: "5 adversarial"}
_GENERATOR_MARK = re.compile(r"\s*->->[^\n]*\s*$")


def load_locomo(data: Path) -> Dataset:
    path = data / "locomo" / "locomo10.json"
    return Dataset("locomo", tuple(map(_conversation, _read(path))), file_hashes(data, path))


def _conversation(sample: Any) -> Corpus:
    name, chat = sample["sample_id"], sample["conversation"]
    sessions = sorted((key for key in chat if re.fullmatch(r"session_\d+", key)), key=lambda key: int(key[8:]))
    dates = {session: _date(chat[f"{session}_date_time"], "%I:%M %p on %d %B, %Y") for session in sessions}
    units = [
        Unit(Place(turn["dia_id"]), session, turn["text"], turn["speaker"], dates[session])
        for session in sessions
        for turn in chat[session]
    ]
    real = {unit.place for unit in units}
    half = "tuning" if name in LOCOMO_TUNING else "reporting"
    questions = []
    for number, item in enumerate(sample["qa"]):
        named = re.findall(r"D(\d+)[:-](\d+)", " ".join(item.get("evidence", ())))
        places = dict.fromkeys(Place(f"D{int(session)}:{int(turn)}") for session, turn in named)
        if gold := tuple((place,) for place in places if place in real):
            category = LOCOMO_CATEGORIES[item["category"]]
            questions.append(Question(f"{name}/{number}", item["question"], half, category, gold))
    captions = [turn.get("blip_caption") for session in sessions for turn in chat[session]]
    withheld = [captions, *(sample.get(key) for key in ("observation", "session_summary", "event_summary"))]
    return Corpus(name, tuple(units), tuple(questions), dates[sessions[-1]], tuple(_leaves(withheld, str)))


def load_beam(data: Path) -> Dataset:
    """BEAM has no split of its own, so alternate chats make the halves."""
    folders = sorted((path for path in (data / "beam").iterdir() if path.name.isdigit()), key=lambda p: int(p.name))
    corpora = tuple(_chat(folder, HALVES[number % 2]) for number, folder in enumerate(folders))
    paths = [folder / name for folder in folders for name in ("chat.json", "probing_questions.json")]
    return Dataset("beam", corpora, file_hashes(data, *paths))


def _chat(folder: Path, half: str) -> Corpus:
    name, units, questions = f"chat-{folder.name}", [], []
    for number, batch in enumerate(_read(folder / "chat.json"), 1):
        messages = [message for exchange in batch["turns"] for message in exchange]
        at = _date(messages[0]["time_anchor"], "%B-%d-%Y")
        for message in messages:
            text, role = _GENERATOR_MARK.sub("", message["content"]), message["role"]
            units.append(Unit(Place(str(message["id"])), f"session_{number}", text, role, at, role))
    for category, items in _read(folder / "probing_questions.json").items():
        for number, item in enumerate(items):
            gold = tuple((Place(str(turn)),) for turn in dict.fromkeys(_leaves(item.get("source_chat_ids"), int)))
            if gold or category == "abstention":
                questions.append(Question(f"{name}/{category}/{number}", item["question"], half, category, gold))
    return Corpus(name, tuple(units), tuple(questions), at)


def load_longmemeval(path: Path) -> Dataset:
    """Gold is by session: a hit on any turn of an answer session finds that session."""
    corpora = tuple(_haystack(number, item) for number, item in enumerate(_read(path)))
    return Dataset("longmemeval", corpora, file_hashes(path.parent, path))


def _haystack(number: int, item: Any) -> Corpus:
    def date(text: str) -> datetime:
        return _date(re.sub(r" \(\w+\)", "", text), "%Y/%m/%d %H:%M")

    sessions = zip(item["haystack_session_ids"], item["haystack_dates"], item["haystack_sessions"], strict=True)
    units: list[Unit] = []
    places: dict[str, list[Place]] = {}
    # The file's ids give the answer away, so the product gets names that say only the order in time.
    for position, (session, when, turns) in enumerate(sorted(sessions, key=lambda entry: date(entry[1])), 1):
        for index, turn in enumerate(turns, 1):
            if turn["content"].strip():
                place, role = Place(f"{position}:{index}"), turn["role"]
                units.append(Unit(place, f"session_{position}", turn["content"], role, date(when), role))
                places.setdefault(session, []).append(place)
    identity = item["question_id"]
    answers = [] if identity.endswith("_abs") else list(dict.fromkeys(item["answer_session_ids"]))
    if missing := [session for session in answers if session not in places]:
        raise BenchmarkError(f"{identity} is answered by {missing[0]}, which is not in its haystack.")
    gold = tuple(tuple(places[session]) for session in answers)
    question = Question(identity, item["question"], HALVES[number % 2], item["question_type"], gold)
    hidden = ("has_answer", *item["answer_session_ids"])
    return Corpus(f"haystack-{number}", tuple(units), (question,), date(item["question_date"]), hidden)


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _date(text: str, form: str) -> datetime:
    return datetime.strptime(text, form).replace(tzinfo=UTC)


def _leaves(value: Any, kind: type) -> Iterator[Any]:
    if isinstance(value, kind):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _leaves(inner, kind)
