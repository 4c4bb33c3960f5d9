"""All that we ourselves say to an agent about how to use memory."""

WORTH_KEEPING = (
    "Save what will still matter next month and is not plain from the code: a correction, a standing rule, a "
    "preference, a decision with its reason, or what was hard to find out. Do not save progress, guesses, secrets, or "
    "what holds only for this task."
)
INSTRUCTIONS = (
    f"Call goncho_context before you start a task, unless you were just given memory for it. {WORTH_KEEPING} Save with "
    "goncho_remember, one sentence that stands alone, with files and symbols in backticks, and a proof if it is about "
    "the code. When memory is marked STALE or RECHECK, look at the code and repair it with goncho_review."
)
TEAM = (
    "This project has a team vault, which is committed with its code. What you save stays personal. If it would help "
    'everyone who works here, suggest `goncho-md share ID`. Use the scope "workspace" only when the user asks for it.'
)
HOW_TO_REPAIR = (
    'Once you have looked, repair each with one call of goncho_review, with its id and the action "correct" (and '
    'content), "retire", or for a recheck "confirm". Add a new proof. For part of a note, add its words as quote.'
)
HOW_TO_SUPERSEDE = (
    'If this replaces one of `similar`, call goncho_review with action "supersede", that one\'s id, and by "{id}".'
)
CUES = {
    "request": "The user asks you to remember something. Save it now with goncho_remember.",
    "rule": "If the user has just stated a rule that outlasts this task, save it with goncho_remember.",
    "correction": "If the user has just corrected a lasting fact or habit, save it with goncho_remember.",
}
REFLECT = (
    f"Your answer has been shown, so do not repeat it. {WORTH_KEEPING} If this conversation has taught you such a "
    "thing that is not saved yet, save at most three with goncho_remember. Then stop, with one short line."
)
AFTER_COMPACTION = "If the summary above holds a lasting lesson that is not saved yet, save it with goncho_remember."
WORK_THROUGH = """\
Work through the memory's review queue.

1. Call goncho_review with action "list". Note `since`.
2. For each stale or recheck item, read the code that it names. Then make one call of goncho_review, with its `subject`
   as id: "correct" with the true text as content, "retire" if nothing true is left, or "confirm" if a recheck still
   holds. Give a claim a new proof with either. For part of a note, pass the words to replace or retire as quote.
3. For each conflict, find out which claim holds, and call "resolve".
4. Leave what you cannot settle, and all proposals and quarantined text, to the user.
5. List again, until only such items are left. Then say what you changed, and that `goncho-md diff SINCE` shows it all
   as one diff.
"""
