"""Rebuilding Zhou's rows. The texts are model-written."""

from pathlib import Path

from helpers import read_jsonl, write_jsonl

CONTEXT = 'Riga has a mill. The café (in Riga) sold 71% of its "Blue" tea in Riga.'
SENTENCE = "the café -lrb- in riga -rrb- sold 71 % of its `` blue '' tea in riga .".split()


def release(*answers, question="what did the café sell ?"):
    lines = {
        ".source.txt": [SENTENCE for _ in answers],
        ".target.txt": [[question] for _ in answers],
        ".bio": [
            ["B" if at == a[0] else "I" if at in a else "O" for at in range(len(SENTENCE))] for a in answers
        ],
    } | dict.fromkeys((".case", ".pos", ".ner"), [["O"] * len(SENTENCE)] * len(answers))
    for ending, rows in lines.items():
        Path(f"dev.txt.test{ending}").write_text("".join(" ".join(row) + "\n" for row in rows))
    row = {"title": "Riga", "question": "What did the café sell?", "answer": "tea"}
    write_jsonl(
        "squad.jsonl", [row | {"id": "a", "context": "Other tea."}, row | {"id": "b", "context": CONTEXT}]
    )
    return "zhou", "dev.txt.test.source.txt", "--squad=squad.jsonl", "--output=rows.jsonl"


def test_each_answer_is_marked_where_it_stands_with_its_own_punctuation(cli):
    cli(*release([7], [7, 8], [11, 12, 13, 14], [2, 3, 4, 5], [16], [17]))
    rows = read_jsonl("rows.jsonl")
    wanted = ["71", "71%", '"Blue" tea', "(in Riga)", "Riga", "."]
    assert [(row["answer"], row["answer_start"]) for row in rows] == [
        (text, CONTEXT.rindex(text)) for text in wanted
    ]
    assert (rows[1]["id"], rows[1]["question"], rows[1]["title"]) == (
        "b-test1",
        "What did the café sell?",
        "Riga",
    )


def test_nothing_is_written_unless_every_row_is_found(cli):
    assert "SQuAD has no row" in cli(*release([7], question="who ran ?"), status=2).err
    assert not Path("rows.jsonl").exists()
