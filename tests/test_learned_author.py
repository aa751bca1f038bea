"""What the default author does around its models, which stand-ins replace here. Every input is model-written."""

from collections import Counter

import pytest
from stand_ins import EchoWriter, LastSelector

from qglight import InputError, Passage
from qglight.english.checks import drops_a_denial, drops_a_scale, invented
from qglight.english.spans import is_whole
from qglight.harvesting.authors.learned import LearnedAuthor
from qglight.harvesting.wanted import Wanted
from qglight.text.annotate import Window
from qglight.text.example import Question

MILL = Passage("Orla Fenn built the mill in Riga, in 1902. It ground rye.", "a")


class Reciting(EchoWriter):
    """Has the same beam for every answer."""

    def __init__(self, *beam):
        self.beam, self.read = beam, []

    def write(self, examples, count, batch_size):
        self.read += examples
        return [[Question(text, -at) for at, text in enumerate(self.beam)] for _ in examples]


@pytest.fixture
def author(tmp_path):
    return LearnedAuthor(LastSelector(), EchoWriter(), tmp_path)


def chosen(marked):
    """The span between two bars."""
    return marked.index("|"), marked.rindex("|") - 1


@pytest.mark.parametrize(
    ("question", "is_invented"),
    [
        ("When did Orla Fenn build the mill?", False),
        ("What did ORLA FENN's mill cost?", False),
        ("Which mills cost 4,300 crowns in Zoë's day?", False),
        ("What should I know about the 2.5 tonne wheel?", False),
        ("Who repaired the famous old building?", False),
        ("When did Piet Vos build the mill?", True),
        ("When did Orla Marsh build the mill?", True),
        ("What does the mill send to NATO?", True),
        ("Who built the mill in 1903?", True),
        ("What cost 300 crowns?", True),
        ("What weighs 5 tonnes?", True),
    ],
)
def test_a_name_or_a_figure_that_the_source_lacks_is_invented(question, is_invented):
    source = (
        "Orla Fenn built the mill for Zoë in 1902. It cost 4,300 crowns, and its wheel weighs 2.5 tonnes."
    )
    assert invented(question, source) is is_invented


@pytest.mark.parametrize(
    ("beam", "question", "dropped"),
    [
        (["When was the mill built?", "When did Fenn build?"], "When was the mill built?", None),
        (["When did Vos build the mill?", "When did Fenn build?"], "When did Fenn build?", None),
        (["When was the mill", "When was it built?", "When did Fenn build?"], "When did Fenn build?", None),
        (["When did the Tarvik mill open?"], "When did the Tarvik mill open?", None),
        (
            ["When did Vos build the mill?", "When was it built?"],
            "When did Vos build the mill?",
            "has a name",
        ),
        (["When was the mill"], "When was the mill", "broken"),
    ],
)
def test_an_answer_gets_the_likeliest_question_without_a_plain_fault(author, beam, question, dropped):
    author.writer, passage = (
        Reciting(*beam),
        Passage("Fenn built the mill in 1902.", "a", headings=("Tarvik",)),
    )
    [written] = author.write(iter([passage]), Wanted(), Counter())
    [item] = written[passage]
    assert (item.question, item.answer) == (question, "1902")
    assert dropped in item.dropped if dropped else item.dropped is None


@pytest.mark.parametrize(("own_title", "read"), [(False, "Backups"), (True, "Scan 2021: Backups")])
def test_a_files_name_is_no_subject_unless_it_is_the_documents_own_title(author, own_title, read):
    author.writer = Reciting("When were the Scan 2021 tapes made?", "When were the tapes made?")
    author.writer.source = Window(title=True)
    about = {"title": "Scan 2021", "headings": ("Backups",), "own_title": own_title}
    passage = Passage("The tapes were made in 1990.", "in/Scan 2021.txt", **about)
    [written] = author.write(iter([passage]), Wanted(), Counter())
    assert author.writer.read[0].title == read
    assert ("Scan" in written[passage][0].question) == own_title


@pytest.mark.parametrize(
    ("label", "question", "dropped"),
    [
        ("Myth: ", "When was it built?", True),
        ("MYTH #3 – ", "When was it built?", True),
        ("Common misconception: ", "When was it built?", True),
        ("False claim 2: ", "When was it built?", True),
        ("Myth: ", "When do myths say that it was built?", False),
        ("Fact: ", "When was it built?", False),
        ("It is a common myth that ", "When was it built?", True),
        ("Legend has it that ", "When was it built?", True),
        ("Legend has it that ", "When, in the legend, was it built?", False),
        ("Guides once widely believed that ", "When was it built?", True),
        ("Guides once believed that ", "When was it thought to have been built?", False),
        ("It was long thought to be Roman, but ", "When was it built?", False),
        ("It is not true that ", "When was it built?", True),
        ("It is true that ", "When was it built?", False),
        ("Myth-makers aside, ", "When was it built?", False),
    ],
)
def test_a_claim_that_is_marked_as_false_is_not_asked_as_a_fact(label, question, dropped):
    assert drops_a_denial(question, f"{label}the bridge was built in 1701.") == dropped


@pytest.mark.parametrize(
    ("before", "question", "dropped"),
    [
        ("Town: Kelby; People (thousands): ", "How many people live in Kelby?", True),
        ("Firm: Tork; Sales in millions of euros: €", "What are Tork's sales?", True),
        ("Town: Kelby; People (thousands): ", "How many thousand people live in Kelby?", False),
        ("People (thousands): 8; Mayor: ", "Who is the mayor of Kelby?", False),
    ],
)
def test_a_figure_is_not_asked_without_the_scale_in_its_head(before, question, dropped):
    assert drops_a_scale(question, before) == dropped


def test_a_repeated_lead_in_gives_no_answer_and_a_passage_without_one_is_done_too(author):
    lead = "The mill opened in 1902."
    passages = [
        Passage(f"{lead} Its owner was Vos.", "a", lead=len(lead)),
        Passage(lead, "a", lead=len(lead)),
    ]
    written = list(author.write(iter(passages), Wanted(batch=1), Counter()))
    assert [[item.answer for item in found[p]] for found, p in zip(written, passages, strict=True)] == [
        ["Vos"],
        [],
    ]
    assert author.promise(passages) == [0.9, 0]


@pytest.mark.parametrize(
    ("marked", "whole"),
    [
        ("Pay at |https://orn.example/pay| today.", True),
        ("Pay at https://orn.example/pay?ref=|FLAT_ID| today.", False),
        ("Pay at |https://orn.example|/pay today.", False),
        ("Pay at https://orn.example/?code:|north every month|.", False),
        ("It needs |the keyfile (a path|).", False),
        ("Visitors |must bring:| a passport.", False),
    ],
)
def test_a_piece_of_an_address_a_bracket_or_a_lead_in_is_no_answer(marked, whole):
    assert bool(is_whole(marked.replace("|", ""), *chosen(marked))) is whole


@pytest.mark.parametrize(
    ("marked", "answer"),
    [
        ("|Orla Fenn|", "Orla Fenn"),
        ("Or|la Fe|nn", "Orla Fenn"),
        ("Orla Fenn built the mill in| Riga, |", "Riga"),
        ("Orla Fenn built the mill in Riga, in 19|02. |", "1902"),
    ],
)
def test_it_asks_about_the_whole_words_that_someone_chose(author, marked, answer):
    author.writer = Reciting("What is meant?")
    [item] = author.ask(MILL, chosen(marked), Wanted())
    assert (item.question, item.answer, item.answer_start) == (
        "What is meant?",
        answer,
        MILL.text.index(answer),
    )
    assert [example.answer for example in author.writer.read] == [answer]


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("Orla| |Fenn", "some words of the passage"),
        ("Orla Fenn built the mill in Riga|,|", "some words of the passage"),
        ("Orla Fenn built the mill in Riga, in |1902. It|", "within one sentence"),
        ("|Orla Fenn built the mill in Riga, in 1902.|", "and not all"),
    ],
)
def test_a_choice_that_cannot_be_an_answer_is_refused(author, marked, message):
    with pytest.raises(InputError, match=message):
        author.ask(MILL, chosen(marked), Wanted())
