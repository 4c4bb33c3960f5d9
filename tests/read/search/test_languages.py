"""Notes, claims and prompts in other languages."""

import random
import unicodedata

import pytest
import snowballstemmer
from support import put

from goncho_md import Memory
from goncho_md.text import languages
from goncho_md.text.language_table import LANGUAGES
from goncho_md.text.words import folded, spelled, terms

HOME = "profiles/default"
# Each query has a word of its note, in another form.
NOTES = {
    "Haus": "Wir wohnen in den alten Häusern am Fluss.",
    "книга": "Мы говорили о книгах весь вечер.",
    "sunucu": "Bu hafta sunucularımızdan biri için bakım var.",
    "cheval": "Les chevaux sont dans le pré.",
    "canción": "Las canciones que cantamos son de mi abuela.",
    "kirjasto": "Hän on kirjastossa, mutta tulee pian.",
    "kert": "A macska a kertben van, és nem jön be.",
    "flicka": "Det är flickorna som har nyckeln.",
    "jezero": "Chata je u jezera, ale není naše.",
    "płot": "Pies jest w domu, a koty są za płotem.",
    "δρόμος": "Οι δρόμοι είναι κλειστοί.",
    "مكتبة": "ذهبت إلى المكتبة في الصباح.",
    "लड़का": "लड़कों ने खाना खाया।",
    "makan": "Makanan itu ada di dapur.",
    "reka": "Живимо поред реке, јер је ту мирно. Kuća je blizu reke i nije skupa.",
    "bridges": "The bridge was closed during the war.",
}


def fill(mem, notes):
    for text in notes:
        put(mem.path, f"{HOME}/{random.Random(text).getrandbits(40)}.md", text + "\n")


def found(mem, query):
    return [hit.text for hit in mem.search(query)]


@pytest.mark.parametrize("engine", ["fts5", "whoosh"])
def test_a_mixed_vault_finds_each_note_by_another_form_of_its_word(vault, engine):
    Memory.open(vault, create=True).close()
    put(vault, "goncho.toml", f'format = 1\n[index]\nengine = "{engine}"\n')
    with Memory.open(vault, retrieval="lexical") as mem:
        fill(mem, NOTES.values())
        assert {query: found(mem, query)[:1] for query in NOTES} == {query: [text] for query, text in NOTES.items()}


def test_the_order_of_indexing_changes_nothing(tmp_path):
    scores = []
    for name, notes in (("one", list(NOTES.values())), ("other", list(NOTES.values())[::-1])):
        with Memory.open(tmp_path / name, create=True, retrieval="lexical") as mem:
            for some in (notes[:2], notes[2:]):
                fill(mem, some)
                mem.search("Haus")
            scores.append([(hit.path, hit.score) for hit in mem.search(" ".join(NOTES), 20)])
    assert scores[0] == scores[1] != []


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("ISPARTA ılık İstanbul", "ısparta ilik istanbul"),
        ("Łódź Tromsø Đorđe Ħamrun œuvre Þór", "lodz tromso dorde hamrun oeuvre thor"),
        ("Straße GROẞ Œuvre", "strasse gross oeuvre"),
        ("ΟΔΟΣ οδός", "οδοσ οδος"),
        ("Donau\u00addampf\u200dschiff \u200fﬁle one\u200btwo", "donaudampfschiff file one two"),
        ("كَتَبَ أحمد كتـــاب ٢٠٢٦", "كتب احمد كتاب 2026"),
        ("کتاب\u200cها یک", "كتاب ها يك"),
        ("שָׁלוֹם בֵּית־סֵפֶר", "שלום בית ספר"),
        ("ज़रूर आया।", "जरूर आया"),
        ("Ինչո՞ւ", "ինչու"),
    ],
)
def test_spellings_of_one_word_have_one_term(written, typed):
    assert terms(written) == terms(typed)


def test_marks_that_make_another_letter_are_kept():
    assert len({tuple(terms(word)) for word in ["कम", "काम", "かき", "かぎ", "ไม่", "ไม้"]}) == 6


def test_any_text_gives_terms_that_an_engine_can_hold():
    chance = random.Random(1)
    blocks = [(0x20, 0x7F), (0xA0, 0x250), (0x300, 0x700), (0x900, 0xC00), (0x1E00, 0x2070), (0xFB00, 0xFE80)]
    for _ in range(400):
        text = "".join(chr(chance.randrange(*chance.choice(blocks))) for _ in range(chance.randrange(12)))
        assert folded(folded(text)) == folded(text) == folded(unicodedata.normalize("NFD", text))
        for term in terms(text) + languages.stems(text, languages.of_passages([text])[0]):
            assert term and all(char.isalnum() or not char.isascii() for char in term) and term.split() == [term]


def test_every_stemmer_has_a_record_whose_words_can_match():
    assert {one.stemmer for one in LANGUAGES.values()} <= set(snowballstemmer.algorithms())
    for code, one in LANGUAGES.items():
        words = f"{one.stop_words} {one.small_talk}"
        assert spelled(words).lower() == words
        assert languages.spellings(words) == words.split()
        assert code in languages.guess(languages.clues(one.stop_words))


def test_a_line_whose_language_cannot_be_told(mem):
    mem.remember("Datenbanken freitags sichern")
    mem.remember("Deploy portal Fridays")
    assert found(mem, "Wann wird die Datenbank gesichert?") == ["Datenbanken freitags sichern"]
    assert found(mem, "port") == []
    fill(mem, [NOTES["Haus"]])
    assert found(mem, "Datenbank") == ["Datenbanken freitags sichern"]


def test_passages_take_their_own_language_or_their_files():
    english = "The keys are in the drawer, and they should stay there until we have moved all of them."
    each = languages.of_passages([english, "Die Schlüssel sind nicht mehr hier.", "Türen schließen"])
    assert "de" in each[1] & each[2]
    assert languages.of_passages([english, "MIT license, non-ASCII, `der die das`"]) == [frozenset(), frozenset()]


def test_identifiers_and_english_words_inside_other_prose(mem):
    note = "Функция `refreshToken` обновляет токены после migrations."
    fill(mem, [note, NOTES["книга"]])
    for query in ["refreshToken", "refresh token", "migration", "токен", "Где вызывают refresh_token?"]:
        assert found(mem, query) == [note]


def test_stop_words_are_those_of_the_querys_language(mem):
    fill(mem, [*NOTES.values(), "Toplantı için bir not bıraktım."])
    for query in ["Wo sind wir in den Ferien?", "Где мы читали о Марсе?", "les loups"]:
        assert mem.recall(query).abstained
    assert found(mem, "war") == [NOTES["bridges"]]
    assert found(mem, "Bu not nerede?") == ["Toplantı için bir not bıraktım."]


def test_the_very_form_comes_first_and_an_exclusion_covers_every_form(mem):
    notes = ["Это книга о море.", "Это книги о море.", "Это фильм о море."]
    fill(mem, notes)
    assert (found(mem, "книга"), found(mem, "книги")) == (notes[:2], notes[1::-1])
    assert found(mem, "море -книгами") == notes[2:]


def test_packs_serve_a_prompt_and_not_small_talk(mem):
    fill(mem, [*NOTES.values(), "Danke an alle, die weiter mit uns testen.", "Спасибо всем, продолжай тесты."])
    for prompt, key in [("Wer wohnt eigentlich in dem Haus?", "Haus"), ("Что там было с книгой?", "книга")]:
        assert [item.text for item in mem.context(prompt).items] == [NOTES[key]]
    for prompt in ["Danke, mach weiter", "спасибо, продолжай", "und wir?"]:
        assert not mem.context(prompt).items


def test_a_long_passage_is_cut_around_another_form_of_the_word(mem):
    fill(mem, ["Сегодня мы долго гуляли по парку. " * 12 + "Пароли лежат в сейфе."])
    assert "Пароли лежат в сейфе." in mem.context("Где пароль?", max_tokens=300).text


def test_another_peers_language_changes_nothing(mem):
    ana, bob = mem.for_peer("ana"), mem.for_peer("bob")
    ana.remember("Datenbanken freitags sichern")
    bob.remember(NOTES["Haus"])
    assert (found(bob, "Haus"), found(ana, "Datenbank")) == ([NOTES["Haus"]], [])


def test_topics_are_not_stop_words(mem):
    fill(mem, [f"Это {thing}, которые нужны для меня." for thing in ("книги", "ключи", "очки")])
    assert not {"это", "которые", "для", "меня"} & {topic.lower() for topic in mem.topics()}
    assert mem.topics()


@pytest.mark.parametrize(("prompt", "word"), [("who is Ben?", "accountant"), ("war", "third floor")])
def test_another_languages_stop_word_can_be_what_is_asked_for(mem, prompt, word):
    german = ["Das war ein guter Tag und die Kinder sind müde.", "Es war kalt und wir sind zu Hause geblieben."]
    fill(mem, ["Ben is our accountant and has the invoices.", "The war room is on the third floor.", *german])
    assert word in mem.context(prompt).text


@pytest.mark.parametrize(
    "prompt", ["好的，谢谢！", "请继续", "ok 谢谢", "はい、お願いします", "ありがとうございました", "네, 감사합니다"]
)
def test_small_talk_in_a_script_without_spaces_brings_nothing(mem, prompt):
    claims = [
        "缓存失效后请继续使用最好的配置，谢谢。",
        "「ありがとうございました」で終えるようお願いします。",
        "메일은 감사합니다 로 끝낸다.",
    ]
    with mem.batch():
        for claim in claims:
            mem.remember(claim)
    assert mem.context(prompt).items == ()
    assert [item.text for item in mem.context("谢谢，缓存失效后怎么办").items] == claims[:1]


def test_the_stems_of_other_languages_do_not_crowd_out_an_english_note(mem, monkeypatch):
    monkeypatch.setattr("goncho_md.read.pool._BY_WORDS", 2)
    wanted = "The server and the client share a cache."
    common = [f"Our {word} is number {number} today." for word in ("server", "client", "cache") for number in range(8)]
    common += [f"The heron is on post {number} today." for number in range(60)]
    fill(mem, [wanted, *common, *(f"Der Server und der Client sind nicht da {number}." for number in range(3))])
    assert [hit.text for hit in mem.search("server client cache", 1)] == [wanted]
