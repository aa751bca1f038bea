"""The grammar by which harvest names a subject, finds a clause and turns it round. The sentences are model-written."""

import random

import pytest

from qglight.english.checks import fault_of
from qglight.english.phrases import Token, text_of, with_a_verb
from qglight.harvesting.authors.rules.clauses import clause_of
from qglight.harvesting.authors.rules.rewriting import as_a_term, turned
from qglight.harvesting.authors.rules.signs import signs_of
from qglight.harvesting.authors.rules.subjects import Subjects, with_subject
from qglight.harvesting.authors.rules.verbs import from_past
from qglight.models.selector import TAGS


def tagged(text):
    """Words are written word/TAG, and the answer stands between [ and ]."""
    phrase, ends = [], []
    for item in text.split():
        if item in "[]":
            ends.append(len(phrase))
        else:
            word, _, tag = item.partition("/")
            phrase.append(Token(word, tag or "X", word not in ",.;:)" and phrase[-1:] != [Token("(", "X")]))
    return phrase, range(*ends) if ends else range(0)


def questions(phrase, answer):
    clause = clause_of(with_subject(phrase, answer, range(0), []))
    return list(turned(clause, phrase[answer.start : answer.stop], person=False)) if clause else []


@pytest.mark.parametrize(
    ("sentence", "question"),
    [
        (
            "Tenants/NNS must/MD pay/VB rent/NN [ within/IN five/CD days/NNS ] .",
            "When must tenants pay rent?",
        ),
        ("However/RB , a/DT relay/NN carries/VBZ [ the/DT load/NN ] .", "What does a relay carry?"),
        ("Tork/NNP built/VBD [ dams/NNS ] .", "What did Tork build?"),
        ("[ Slabs/NNS ] make/VBP a/DT flat/JJ , dry/JJ floor/NN .", "What makes a flat, dry floor?"),
        (
            "We/PRP give/VBP [ ten/CD days/NNS ] of/IN leave/NN to/IN staff/NN .",
            "How much leave do we give to staff?",
        ),
        (
            "Book/VB rooms/NNS [ two/CD weeks/NNS ] in/IN advance/NN .",
            "How far in advance should you book rooms?",
        ),
        (
            "The/DT tank/NN has/VBZ a/DT capacity/NN of/IN [ 40/CD litres/NNS ] .",
            "What is the capacity of the tank?",
        ),
        ("Tork/NNP pays/VBZ a/DT bonus/NN of/IN [ $20 ] .", "How much is the bonus that Tork pays?"),
        ("Leave/NN lasts/VBZ [ up/IN to/IN ten/CD days/NNS ] .", "How long does leave last?"),
        ("Oil/VB hinges/NNS in/IN order/NN [ to/TO stop/VB rust/NN ] .", "Why should you oil hinges?"),
        ("[ Tiles/NNS ] shed/VBP rain/NN and/CC hold/VB heat/NN .", "What sheds rain and holds heat?"),
        ("Often/RB fuses/NNS carry/VBP [ a/DT rating/NN ] .", "What do fuses carry?"),
        ("Pots/NNS are/VBP fired/VBN at/IN [ 1200/CD degrees/NNS ] .", "How many degrees are pots fired at?"),
        ("Oil/VB the/DT hinge/NN [ every/DT month/NN ] .", "How often should you oil the hinge?"),
        ("[ Kilns/NNS ] dry/VBP clay/NN ( slowly/RB ) .", "What dries clay?"),
        ("Owls/NNS have/VBP [ 14/CD ] vertebrae/NNS .", "How many vertebrae do owls have?"),
        ("If/IN fuses/NNS blow/VBP , [ call/VB us/PRP ] .", "What should you do if fuses blow?"),
        ("Ice/NN floats/VBZ , [ because/IN it/PRP is/VBZ light/JJ ] .", "Why does ice float?"),
        ("Yield/NN depends/VBZ on/IN [ rain/NN ] .", "What does yield depend on?"),
        (
            "Forms/NNS are/VBP signed/VBN and/CC are/VBP kept/VBN in/IN [ Orsk/NNP ] .",
            "Where are forms kept?",
        ),
        ("Use/VB a/DT froe/NN , [ a/DT splitting/JJ tool/NN ] .", "What is a froe?"),
        ("We/PRP met/VBD [ Tork/NNP ] , which/WDT builds/VBZ dams/NNS .", "What builds dams?"),
    ],
)
def test_a_clause_is_turned_round(sentence, question):
    assert questions(*tagged(sentence))[0] == question


@pytest.mark.parametrize(
    "sentence",
    [
        "Tork/NNP slew/VBD [ dragons/NNS ] .",
        "We/PRP hope/VBP that/IN tenants/NNS pay/VBP [ rent/NN ] .",
        "Fit/VB the/DT lid/NN and/CC tighten/VB [ the/DT nut/NN ] .",
        "The/DT kiln/NN is/VBZ [ hot/JJ ] .",
        "Even/RB though/IN the/DT fee/NN is/VBZ [ rent/NN ] .",
    ],
)
def test_what_the_rules_cannot_turn_is_left_to_the_writer(sentence):
    assert questions(*tagged(sentence)) == []


@pytest.mark.parametrize(
    "forms",
    "opened:open used:use noted:note passed:pass planned:plan added:add travelled:travel called:call carried:carry "
    "died:die founded:found wasted:waste lasted:last breathed:breathe recognised:recognise wrote:write".split(),
)
def test_the_plain_form_of_a_past_tense(forms):
    past, plain = forms.split(":")
    assert from_past(past) == plain


@pytest.mark.parametrize(
    ("sentence", "tag"),
    [
        ("She/PRP isolated/VBN radium/NN .", "VBD"),
        ("Tarn/NNP lies/NNS in/IN Orsk/NNP .", "VBZ"),
        ("Maps/NNS drawn/VBN by/IN hand/NN .", "VBN"),
    ],
)
def test_a_verb_that_the_tagger_missed_is_found(sentence, tag):
    assert with_a_verb(tagged(sentence)[0])[1].tag == tag


@pytest.mark.parametrize(
    ("question", "strays"),
    [
        ("What kind of fuel must drivers not store?", False),
        ("What must drivers store?", True),
        ("What must drivers not burn?", True),
        ("What must drivers not store for drivers?", True),
    ],
)
def test_a_question_that_strays_from_its_sentence_is_doubted(question, strays):
    phrase, answer = tagged("Drivers/NNS must/MD not/RB store/VB [ petrol/NN ] as/IN fuel/NN .")
    statement = with_subject(phrase, answer, range(0), [])
    signs = signs_of(question, False, None, statement, statement)
    assert (signs.adds_a_word or signs.others < 0) is strays


@pytest.mark.parametrize(
    ("heading", "sentences", "meant"),
    [
        ("", ["Lio/NNP Marn/NNP was/VBD ill/JJ .", "He/PRP left/VBD ."], "Lio Marn"),
        ("", ["Lio/NNP sang/VBD .", "Tam/NNP played/VBD .", "He/PRP left/VBD ."], ""),
        ("", ["The/DT pumps/NNS are/VBP old/JJ .", "They/PRP leak/VBP .", "They/PRP hum/VBP ."], "The pumps"),
        ("", ["The/DT pumps/NNS are/VBP old/JJ .", "It/PRP leaks/VBZ ."], ""),
        ("", ["The/DT Orn/NNP Dam/NNP is/VBZ old/JJ .", "The/DT dam/NN leaks/VBZ ."], "the Orn Dam"),
        ("Fuel/NN filter/NN", ["It/PRP clogs/VBZ ."], "Fuel filter"),
        ("Approach/NN", ["It/PRP is/VBZ vital/JJ to/TO rest/VB ."], ""),
        ("Reviews/NNS", ["If/IN tenants/NNS leave/VBP , they/PRP pay/VBP ."], ""),
        ("Getting/VBG started/VBN", ["It/PRP clogs/VBZ ."], ""),
    ],
)
def test_a_subject_is_named_only_where_it_is_clear(heading, sentences, meant):
    subjects = Subjects([tagged(heading)[0]])
    assert [text_of(subjects.meant(tagged(sentence)[0])[1]) for sentence in sentences][-1] == meant


def test_a_glossarys_bare_noun_is_asked_as_a_term():
    assert as_a_term("What is weir?", ["Weir"]) == "What does the term weir mean?"
    assert [as_a_term(q, ["ATP", "weir"]) for q in ("What is ATP?", "What is a weir?")] == [
        "What is ATP?",
        "What is a weir?",
    ]


def test_no_run_of_words_and_tags_breaks_the_grammar():
    rng = random.Random(0)
    words = ", , ; : ( ) - . and but which that it the dam is has also note because to in please".split()
    for _ in range(20_000):
        phrase = [
            Token(rng.choice(words), rng.choice(TAGS), rng.random() < 0.9) for _ in range(rng.randint(2, 9))
        ]
        start = rng.randrange(len(phrase))
        answer, subjects = (
            range(start, rng.randint(start + 1, min(start + 3, len(phrase)))),
            Subjects([phrase[:2]]),
        )
        statement = with_subject(phrase, answer, *subjects.meant(phrase))
        assert [token.text for token in statement if token.tag == "GAP"] == [
            text_of(phrase[start : answer.stop])
        ]
        assert all(question.endswith("?") for question in questions(phrase, answer))


@pytest.mark.parametrize(
    ("question", "answer", "fault"),
    [
        ("When were the 1931 Orn Games held?", "1931", "contains its answer"),
        ("What do the pumps pump?", "pumping", "contains its answer"),
        ("What does this chapter propose?", "a method", "about the document"),
        ("Where are the yields listed?", "Table 3", "about the document"),
        ("Who runs the ferry ferry?", "Tork", "broken"),
        ("When does a bond form forms?", "at once", "broken"),
        ("What does the permit(s cover?", "digging", "broken"),
        ('What is a 12" pipe made of?', "clay", None),
        ("When did the Orn Dam open in 1911?", "after a flood", "contains its answer"),
        ("What was completed in 1911?", "the Orn Dam", "does not name its subject"),
        ("In what year did she find radon?", "1900", "does not name its subject"),
        ("Why do these valves stick?", "rust", "does not name its subject"),
        ("How long does it take to fire a kiln?", "a day", None),
        ("When must tenants return their keys?", "at noon", None),
        ("How many weeks of leave are paid?", "twelve weeks", None),
        ("What is table salt made of?", "sodium chloride", None),
        ("Where is Bora Bora?", "the Pacific", None),
    ],
)
def test_faults_that_the_words_show(question, answer, fault):
    found = fault_of(question, answer)
    assert found is None if fault is None else fault in found
