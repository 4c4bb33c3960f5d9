"""Memory for AI agents, kept as Markdown in git and checked against live code before it is used."""

from importlib import import_module

from goncho_md.errors import (
    ConflictError,
    GitError,
    GonchoError,
    InputError,
    LimitError,
    NotFoundError,
    PermissionDeniedError,
    StorageError,
)

TYPE_CHECKING = False  # every hook loads this file, and `typing` is slow to import
if TYPE_CHECKING:
    from typing import Any

    from goncho_md.async_memory import AsyncMemory
    from goncho_md.hosts.toolbox import Toolbox
    from goncho_md.index.hub import Embedder, ModelError
    from goncho_md.index.remote import OpenAIEmbedder
    from goncho_md.memory import Memory
    from goncho_md.model import Check, Citation, Hit, Message, Pack, Recheck, Record, Report, Slot, Trace, Written
    from goncho_md.project.tree import Tree, UndecidableError
    from goncho_md.read.signals import SIGNALS
    from goncho_md.verify.checkers import Checker, Confidence, Finding
    from goncho_md.verify.documents import verify_files
    from goncho_md.write.consolidate import Extract, Extractor, OpenAIExtractor
    from goncho_md.write.judge import Judge, OpenAIJudge, Ruling

__all__ = [
    "SIGNALS",
    "AsyncMemory",
    "Check",
    "Checker",
    "Citation",
    "Confidence",
    "ConflictError",
    "Embedder",
    "Extract",
    "Extractor",
    "Finding",
    "GitError",
    "GonchoError",
    "Hit",
    "InputError",
    "Judge",
    "LimitError",
    "Memory",
    "Message",
    "ModelError",
    "NotFoundError",
    "OpenAIEmbedder",
    "OpenAIExtractor",
    "OpenAIJudge",
    "Pack",
    "PermissionDeniedError",
    "Recheck",
    "Record",
    "Report",
    "Ruling",
    "Slot",
    "StorageError",
    "Toolbox",
    "Trace",
    "Tree",
    "UndecidableError",
    "Written",
    "verify_files",
]

# Loaded on first use, so that each command pays only for what it needs.
_LAZY = {
    name: module
    for module, names in {
        "async_memory": "AsyncMemory",
        "hosts.toolbox": "Toolbox",
        "index.hub": "Embedder ModelError",
        "index.remote": "OpenAIEmbedder",
        "memory": "Memory",
        "model": "Check Citation Hit Message Pack Recheck Record Report Slot Trace Written",
        "project.tree": "Tree UndecidableError",
        "read.signals": "SIGNALS",
        "write.consolidate": "Extract Extractor OpenAIExtractor",
        "write.judge": "Judge OpenAIJudge Ruling",
        "verify.checkers": "Checker Confidence Finding",
        "verify.documents": "verify_files",
    }.items()
    for name in names.split()
}


def __getattr__(name: str) -> "Any":
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
