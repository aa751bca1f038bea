"""The steps that rebuild the bundled weights: `python -m tools STEP`. The Makefile puts them in order."""

from functools import cached_property
from pathlib import Path
from random import Random

from jsonargparse import auto_cli
from pytorch_lightning import seed_everything

from qglight.documents import Passage
from qglight.hardware import choose_device, reuse_freed_memory
from qglight.io.files import ASSETS, read_lines
from qglight.io.reader import read_rows
from qglight.models.judge import Asked, Judge
from qglight.models.selector import Selector
from qglight.text.rows import Row
from qglight.training.data.module import QuestionData
from tools import judge, pool, rows, selector, study
from tools.corpus import CORPUS, Entry, read_choices, read_corpus
from tools.teacher import Teacher

_SOFTEN = 1.5  # the teacher's temperature


class Steps:
    """Rebuild the bundled weights.

    Args:
        squad: SQuAD's training set, as a file or a hub set.
        prose: Where the public repositories of corpus/prose/sources.json are, or are to be fetched to.
        work: Where the steps leave what the next ones need.
    """

    def __init__(
        self, squad: str = "rajpurkar/squad", prose: str = "runs/prose", work: str = "runs/bundled"
    ) -> None:
        self._squad_name, self._prose, self._work, self._rng = squad, Path(prose), Path(work), Random(0)
        self._work.mkdir(parents=True, exist_ok=True)
        reuse_freed_memory()
        seed_everything(0)

    def squad_rows(self) -> None:
        """Write the rows of qglight:squad."""
        val = QuestionData(self._squad_name).splits()["val"]
        rows.for_squad(self._work / "squad-rows", self._squad, val, self._invented)

    def t5_rows(self) -> None:
        """Write the rows of qglight:t5."""
        rows.for_t5(self._work / "t5-rows", self._squad, self._invented, 8000, self._rng)

    def selector(self) -> None:
        """Train the selector."""
        training = [entry for entry in self._corpus if entry.split == "train"]
        selector.train(self._unrated[:40_000], training).save(ASSETS / "selector")

    def draft_rows(self) -> None:
        """Write the rows of the author's first round."""
        rows.for_author(self._work / "draft-rows", self._corpus, [], self._rng)

    def pool(self) -> None:
        """Gather questions from the first round's author, qglight:t5 and SQuAD, and spoil some."""
        draw, human = self._rng.sample, self._rng.sample(self._unrated, 25_000)
        wiki = dict.fromkeys(Passage(a.context, "", headings=(a.heading,)) for a in human[:1500])
        texts = [*pool.passages(self._prose, self._corpus), *wiki]
        answers = pool.answers(Selector.load().for_use(choose_device()), texts)
        own = list(pool.sampled(str(self._work / "draft"), "author", answers, 4))
        other = pool.sampled("qglight:t5", "t5", draw(answers, len(answers) // 5) + human[:6000], 2)
        written = [asked for entry in self._corpus if entry.split == "train" for asked in entry.written]
        whole = [*written, *written, *human[:8000], *(sample.asked for sample in draw(own, len(own) // 10))]
        samples = [*own, *other, *(pool.Sample(asked, "squad") for asked in human)]
        pool.save([*samples, *pool.spoilt(whole, answers, self._rng)], self._work / "pool.jsonl")

    def teacher(self) -> None:
        """Train the teacher, and let it score the pool, and the questions that are held out or set aside."""
        teacher = Teacher()
        teacher.learn(judge.balanced(judge.labelled(self._corpus, "train")), 1.5e-4)
        teacher.learn(judge.balanced(judge.labelled([e for e in self._corpus if e.real], "train")), 1e-4)
        unseen = [*judge.labelled(self._corpus, "val"), *judge.labelled(self._corpus, "test")]
        for name, samples in (
            ("unseen", [pool.Sample(row.asked, row.writer) for row in unseen]),
            ("scored", pool.load(self._work / "pool.jsonl")),
        ):
            chances = (teacher.logits([sample.asked for sample in samples]) / _SOFTEN).softmax(dim=1).tolist()
            scored = [s._replace(chances=tuple(row)) for s, row in zip(samples, chances, strict=True)]
            pool.save(scored, self._work / f"{name}.jsonl")

    def ground(self) -> None:
        """Teach the judge to answer questions."""
        judge.grounded(self._unrated).save(self._work / "grounded")

    def judge(self) -> None:
        """Train the judge on the labels and the teacher's scores, and calibrate it."""
        model = Judge.load(self._work / "grounded")
        judge.distil(model, self._corpus, pool.load(self._work / "scored.jsonl"))
        judge.polish(model, self._corpus, self._rng)
        model.save(ASSETS / "judge")  # rounded as it will be when it is used
        judge.calibrated(Judge.load(), self._corpus).save(ASSETS / "judge")

    def second_rows(self) -> None:
        """Write the rows of the author's second round."""
        scored = pool.load(self._work / "scored.jsonl")
        rows.for_author(self._work / "second-rows", self._corpus, scored, self._rng)

    def drill_rows(self) -> None:
        """Write the rows of the author's last, short pass."""
        rows.for_drill(self._work / "author-rows", self._corpus, self._rng)

    def options_rows(self) -> None:
        """Write the rows of qglight:options."""
        rows.for_options(self._work / "options-rows", list(read_choices(self._prose)), self._rng)

    def study_rows(self, output: str = "runs/study-rows") -> None:
        """Write the rows of the sweep sound.yaml."""
        study.write_rows(Path(output), self._corpus, self._rng)

    @cached_property
    def _corpus(self) -> list[Entry]:
        return read_corpus(self._prose)

    @cached_property
    def _invented(self) -> list[Entry]:
        return [entry for entry in read_corpus(None) if entry.split == "train"]

    @cached_property
    def _squad(self) -> list[Row]:
        return [row for row in read_rows(self._squad_name, questions=True) if isinstance(row, Row)]

    @cached_property
    def _unrated(self) -> list[Asked]:
        """SQuAD without the articles on which the judge is compared with people."""
        rated = set(read_lines(CORPUS / "rated-articles.txt"))
        return [
            Asked(
                r.question,
                r.context,
                (r.answer_start, r.answer_start + len(r.answer)),
                r.title.replace("_", " "),
            )
            for r in self._squad
            if r.title not in rated
        ]


if __name__ == "__main__":
    auto_cli(Steps, prog="python -m tools")
