"""`generate`, `harvest` and `judge` over JSON. They take text, never a path or an address."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from qglight.documents import Passage, Problem, read_text
from qglight.errors import InputError, require
from qglight.harvesting.harvester import MIN_QUALITY, Wanted
from qglight.harvesting.journal import Pair, open_journal
from qglight.io.reader import rows_from
from qglight.models.judging import judge_records
from qglight.quizzes.items import MAX_CHOICES, Item, Plan
from qglight.quizzes.maker import QuizMaker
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


class Judged(BaseModel):
    quality: float = Field(description="The chance that the question is sound")


class Harvest(Strict):
    text: str = Field(max_length=MAX_CONTEXT_CHARACTERS)
    title: Line = ""
    count: int | None = Field(None, ge=1)
    min_quality: float = Field(MIN_QUALITY, ge=0, le=1)
    choices: int | None = Field(None, ge=2, le=MAX_CHOICES, description="Make a quiz, with so many options")
    seed: int = 0


class Harvested(BaseModel):
    pairs: list[Item] | list[Pair]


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
        judged = await engine.run(lambda: next(judge_records(records, engine.harvester.judge)))
        require("error" not in judged, judged.get("error", ""))
        return Judged(quality=judged["quality"])

    @routes.post("/harvest")
    async def harvest(asked: Harvest) -> Harvested:
        """Question-answer pairs from a text."""
        return await engine.run(lambda: _harvest(engine, asked), long=True)

    return routes


def _harvest(engine: Engine, asked: Harvest) -> Harvested:
    read = list(read_text(asked.text, title=asked.title))
    if not (passages := [item for item in read if isinstance(item, Passage)]):
        raise InputError(
            next((item.message for item in read if isinstance(item, Problem)), "the text has no prose")
        )
    with open_journal() as journal:
        for _ in engine.harvesting(journal, passages, Wanted(min_quality=asked.min_quality)):
            pass
        if not asked.choices:
            return Harvested(pairs=[pair for _, pair in journal.pairs(asked.count)])
        plan = Plan(asked.count, asked.choices, seed=asked.seed)
        return Harvested(pairs=QuizMaker(engine.harvester, passages, plan).compose(journal)[0])
