"""Tiny made-up data in each benchmark's own format."""

import hashlib
import io
import json
import tarfile

SESSIONS = {
    "9:05 am on 3 March, 2023": [
        ("Ines", "Morning! I finally adopted a greyhound called Biscuit."),
        ("Tomas", "Lovely. Which instrument are you learning these days?"),
        ("Ines", "The cello, since January."),
        ("Tomas", "I painted my kitchen yellow."),
        ("Ines", "My sister moved to Tromso for a job at the aquarium."),
        ("Tomas", "I went hiking along the coast."),
    ],
    "6:30 pm on 20 June, 2023": [
        ("Tomas", "I went hiking in the hills."),
        ("Ines", "I painted my kitchen green."),
        ("Tomas", "My bicycle was stolen outside the library."),
        ("Ines", "Oh no. Biscuit chewed my passport."),
        ("Tomas", "I baked sourdough for the street party."),
        ("Ines", "Save me a slice."),
    ],
}
QUESTIONS = [
    ("Which greyhound did Ines adopt?", ["D1:1"], 4),
    ("Which instrument is Ines learning?", ["D1:03"], 4),
    ("What colour did Ines paint the kitchen?", ["D2-2"], 4),
    ("Where did Tomas go hiking in June 2023?", ["D2:1"], 2),
    ("What do we know about Biscuit?", ["D1:1; D2:4", "D1:1", "D9:9"], 1),
    ("Would Tomas enjoy a trip to space?", [], 3),
]
CAPTION = "a photo of a thin dog asleep on a sofa"
NOTES = {
    "deploy.md": "# Deploying\n\nWe ship with helm.\n\n## Rolling back\n\nUndo the release, then page the owner.\n",
    "backups.md": "# Backups\n\nSnapshots are kept for thirty days.\n",
}


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path


def conversation(name):
    chat = {"speaker_a": "Ines", "speaker_b": "Tomas", "session_3_date_time": "1:00 pm on 1 July, 2024"}
    for number, (date, turns) in enumerate(SESSIONS.items(), 1):
        chat[f"session_{number}_date_time"] = date
        chat[f"session_{number}"] = [
            {"speaker": speaker, "dia_id": f"D{number}:{at}", "text": text, "blip_caption": CAPTION}
            for at, (speaker, text) in enumerate(turns, 1)
        ]
    qa = [{"question": text, "evidence": evidence, "category": category} for text, evidence, category in QUESTIONS]
    return {"sample_id": name, "conversation": chat, "qa": qa}


def data_folder(folder):
    write(folder / "locomo" / "locomo10.json", [conversation("conv-26"), conversation("conv-30")])
    exchanges = {
        "March-01-2024": ("Our invoice export runs nightly under cron. ->-> 1,1", "Log each run."),
        "April-02-2024": ("The invoice export now runs hourly. ->-> 2,N/A", "Watch for overlapping jobs."),
    }
    batches = [
        {
            "turns": [
                [
                    {"id": 2 * number, "role": "user", "content": said, "time_anchor": date},
                    {"id": 2 * number + 1, "role": "assistant", "content": reply},
                ]
            ]
        }
        for number, (date, (said, reply)) in enumerate(exchanges.items())
    ]
    update = {"question": "How often does the invoice export run?", "source_chat_ids": {"old": [0], "new": [[2]]}}
    probes = {
        "abstention": [{"question": "Who audits payroll?"}],
        "knowledge_update": [update],
        "summarization": [{"question": "Sum it all up.", "source_chat_ids": []}],
    }
    for name in ("1", "3", "11"):
        write(folder / "beam" / name / "chat.json", batches)
        write(folder / "beam" / name / "probing_questions.json", probes)
    return folder


def longmemeval_file(folder):
    item = {
        "question_id": "q1",
        "question_type": "single-session-user",
        "question": "Which kayak did I buy?",
        "question_date": "2023/06/01 (Thu) 10:00",
        "answer": "A folding one",
        "answer_session_ids": ["answer_k1"],
        "haystack_session_ids": ["answer_k1", "filler_1"],
        "haystack_dates": ["2023/05/20 (Sat) 02:21", "2023/05/02 (Tue) 18:00"],
        "haystack_sessions": [
            [
                {"role": "user", "content": "I bought a folding kayak.", "has_answer": True},
                {"role": "assistant", "content": "Dry it before you store it."},
            ],
            [{"role": "user", "content": "Suggest a soup."}, {"role": "assistant", "content": " "}],
        ],
    }
    return write(folder / "longmemeval.json", [item, {**item, "question_id": "q2_abs", "question": "Which canoe?"}])


def notes_set(cache):
    """A package that is already in the cache, and the file of queries over it."""
    cache.mkdir(parents=True, exist_ok=True)
    with tarfile.open(cache / "ops-1.0.0.tgz", "w:gz") as tar:
        for name, text in {**{f"docs/{name}": text for name, text in NOTES.items()}, "README.md": "Skipped."}.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    digest = hashlib.sha256("".join(f"ops/{name}\0{NOTES[name]}" for name in sorted(NOTES)).encode()).hexdigest()
    gold = [{"path": "ops/deploy.md", "start": 5, "end": 7}]
    query = {"id": "n1", "half": "tuning", "category": "how-to", "query": "how do I roll back", "gold": gold}
    return write(cache / "queries.json", {"packages": ["ops@1.0.0"], "sha256": digest, "queries": [query]})
