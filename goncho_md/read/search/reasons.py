"""Why a search drops a candidate. A trace shows these words, and a pack's explanation goes by them."""

NO_MATCH = "nothing ties it to the query"
NO_SUBJECT = "the query names no subject"
FAINT = "faint beside the best"
UNLIKELY = "unlikely to matter"
REPEAT = "repeats a better hit"
BELOW_LIMIT = "below the limit"
