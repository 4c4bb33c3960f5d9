import json

from benchmarks.recall import languages


def test_the_baseline_and_the_product_are_scored_on_the_same_questions(tmp_path, capsys):
    asked = {"Мы говорили о книгах.": "Какая книга?", "Он живёт у реки.": "Где озеро?"}
    paragraphs = [{"context": text, "qas": [{"question": question}]} for text, question in asked.items()]
    (tmp_path / "own.ru.json").write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))
    languages.main([str(tmp_path), "--packs"])
    assert capsys.readouterr().out.splitlines()[-1] == "| ru | 2 | 50.0 | 50.0 | 50.0 | 50.0 |"
