"""`generate`, `harvest` and `judge` over JSON. They take text, never a path or an address."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Self, cast

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from qglight.documents import Passage, Problem, read_text
from qglight.errors import InputError, require
from qglight.harvesting.item import MAX_CHOICES, Item, Kind, Pair
from qglight.harvesting.wanted import KINDS, MIN_QUALITY, Wanted
from qglight.io.reader import rows_from
from qglight.models.judging import judge_records
from qglight.serve.engine import Engine
from qglight.text.rows import MAX_ANSWER_CHARACTERS, MAX_CONTEXT_CHARACTERS, MAX_QUESTION_CHARACTERS

Line = Annotated[str, Field(max_length=MAX_QUESTION_CHARACTERS)]
Answer = Annotated[str, Field(max_length=MAX_ANSWER_CHARACTERS)]

_MAX_CONTEXT = 100_000  # so that a short request stays short


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Answered(Strict):
    context: str = Field(max_length=_MAX_CONTEXT)
    answer: Answer
    answer_start: int | None = Field(None, description="Its first character, if it occurs twice")
    title: Line = Field("", description="What the context is about")


class Generate(Answered):
    count: int = Field(1, ge=1, le=20)


class Alternative(BaseModel):
    prediction: str
    score: float


class Generated(Alternative):
    answer_start: int | None
    alternatives: list[Alternative]


class Judge(Answered):
    question: Line
    section: Line = Field("", description='The headings above the context, joined by " > "')


class Judged(BaseModel):
    quality: float = Field(description="How sound the question seems, from 0 to 1")
    fault: str = Field(description="What it likeliest is if not sound: vague, wrong or clumsy")


class Harvest(Strict):
    text: str = Field(max_length=MAX_CONTEXT_CHARACTERS)
    title: Line = ""
    count: int | None = Field(None, ge=1)
    min_quality: float = Field(MIN_QUALITY, ge=0, le=1)
    choices: int | None = Field(None, ge=2, le=MAX_CHOICES, description="Make a quiz, with so many options")
    kinds: tuple[str, ...] = Field((), description=f"Make a quiz, of some of: {', '.join(KINDS)}")
    focus: str = Field("", description="Make a quiz, on these topics or objectives")
    seed: int = 0


@dataclass(frozen=True)
class Card(Pair):
    """A quiz's item as flat JSON, which is how it is sent and stored."""

    choices: tuple[str, ...]
    kind: Kind
    explanation: str = ""
    evidence: str = ""
    language: str = "en"
    fault: str | None = None

    @classmethod
    def of(cls, item: Item) -> Self:
        return cls(*(getattr(item, field.name) for field in fields(cls)))

    def item(self) -> Item:
        passage = Passage(self.context, self.source, self.line, self.page, self.title, (self.section,))
        return Item(
            passage, **{f.name: vars(self)[f.name] for f in fields(Item) if f.init and f.name in vars(self)}
        )


class Harvested(BaseModel):
    pairs: list[Card] | list[Pair]
    notes: list[str] = Field(description="Where a quiz is not what was asked for")


def api_routes(engine: Engine) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.post("/generate")
    async def generate(asked: Generate) -> Generated:
        """The question whose answer this is."""
        result = await engine.run(
            lambda: next(engine.generator.generate([asked.model_dump()], count=asked.count))
        )
        require(not result.error, str(result.error))
        best, *others = (Alternative(prediction=q.text, score=round(q.score, 4)) for q in result.questions)
        return Generated(**best.model_dump(), answer_start=result.answer_start, alternatives=others)

    @routes.post("/judge")
    async def judge(asked: Judge) -> Judged:
        """How likely the question is to be sound."""
        records = [(None, row) for row in rows_from([asked.model_dump()], questions=True)]
        judged = await engine.run(lambda: next(judge_records(records, cast(Any, engine.harvester.judge))))
        require("error" not in judged, judged.get("error", ""))
        return Judged(quality=judged["quality"], fault=judged["fault"])

    @routes.post("/harvest")
    async def harvest(asked: Harvest) -> Harvested:
        """Question-answer pairs from a text."""
        return await engine.run(lambda: _harvest(engine, asked), long=True)

    return routes


def _harvest(engine: Engine, asked: Harvest) -> Harvested:
    read = list(read_text(asked.text, language=engine.harvester.author.language, title=asked.title))
    if not (passages := [item for item in read if isinstance(item, Passage)]):
        raise InputError(
            next((item.message for item in read if isinstance(item, Problem)), "the text has no prose")
        )
    quiz = bool(asked.choices or asked.kinds or asked.focus.strip())
    wanted = Wanted(quiz=quiz, **asked.model_dump(exclude={"text", "title"}))
    with engine.harvesting(passages, wanted) as found:
        return Harvested(
            pairs=list(map(Card.of, found.items)) if wanted.quiz else [i.pair for i in found.items],
            notes=found.summary.notes,
        )
