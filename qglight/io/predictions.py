"""Predictions joined to their references and sources."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from qglight.errors import InputError, require
from qglight.io.texts import Texts


@dataclass(frozen=True)
class Prediction:
    """A system's question for one row, with whatever its files say of that row.

    `id` is None if no file has ids. Rows with the same `paragraph` are about the same text.
    """

    id: str | None
    prediction: str
    references: tuple[str, ...] = ()
    source: str | None = None
    paragraph: str | None = None


def read_predictions(
    predictions: str | Path,
    references: str | Path | None = None,
    sources: str | Path | None = None,
    names: Mapping[str, str] | None = None,
) -> list[Prediction]:
    """The rows of a file of predictions, in its order.

    References and sources are joined from their own files, or else are those that the predictions came with.
    `names` maps fields, such as "prediction", to columns.
    """
    given = {"prediction": predictions, "reference": references, "source": sources}
    given = {role: file for role, file in given.items() if file is not None}
    names, files = names or {}, {}
    for role, name in given.items():
        relevant = {field: column for field, column in names.items() if field == role or field not in given}
        files[role] = Texts(str(name), role, relevant)
    if unused := names.keys() - {field for file in files.values() for field in file.mapped}:
        raise InputError(f"no {min(unused)} column is named {names[min(unused)]!r}")
    ours = files["prediction"]
    ours.check_prediction_column()
    ours.drop_blank_end(keep=max(file.filled for file in files.values()))
    for role, file in files.items():
        if file is not ours:
            file.drop_blank_end(keep=0)
            _align(ours, file, role)

    theirs, about = files.get("reference", ours), files.get("source", ours)
    absent: list[Any] = [None] * len(ours.rows)
    written = ours.single("prediction")
    wanted = theirs.references() if theirs is not ours or ours.has("reference") else [()] * len(written)
    try:
        texts = about.single("source")
    except InputError:
        if about is not ours:
            raise
        texts = absent  # nobody asked for them
    ids = next((file.ids for file in files.values() if file.ids), absent)
    contexts = (file.column(name) for name in ("paragraph", "context") for file in files.values())
    paragraphs = next((list(map(str, column)) for column in contexts if all(column)), texts)
    return list(map(Prediction, ids, written, wanted, texts, paragraphs))


def join_by_id(
    ours: Sequence[str | None], theirs: Sequence[str | None], our_name: str, their_name: str
) -> list[int]:
    """For each of our rows, the index of theirs. Rows are paired in order only if one side has no ids."""
    counts = f"{len(ours)} {our_name}, but {len(theirs)} {their_name}"
    if None in ours or None in theirs or list(ours) == list(theirs):
        require(len(ours) == len(theirs), counts)
        return list(range(len(ours)))
    sides = [(ours, our_name), (theirs, their_name)]
    for (ids, name), (others, other_name) in (sides, sides[::-1]):
        known = set(others)
        if strays := [each for each in ids if each not in known]:
            raise InputError(
                (f"{counts}, and " if len(ours) != len(theirs) else "")
                + f"the ids differ: {len(strays)} in the {name} are not in the {other_name} (first: {strays[0]!r})"
            )
        [(commonest, times)] = Counter(ids).most_common(1) or [(None, 0)]
        require(times <= 1, f"cannot join rows by id: {commonest!r} occurs {times} times in the {name}")
    places = {each: index for index, each in enumerate(theirs)}
    return [places[each] for each in ours]


def _align(ours: Texts, theirs: Texts, role: str) -> None:
    """Put their rows in the order of ours."""
    unknown = [None] * len(ours.rows), [None] * len(theirs.rows)
    keys = _keys(ours, theirs)
    our_ids, their_ids = (ours.keys[keys[0]], theirs.keys[keys[1]]) if keys else unknown
    theirs.reorder(join_by_id(our_ids, their_ids, "predictions", f"{role}s"))
    if not keys and not theirs.plain and ours.ids:
        numbers = [str(number) for number in range(1, len(ours.rows) + 1)]
        require(
            ours.ids == numbers or set(ours.ids) != set(numbers),
            f"the ids in {ours.name} are row numbers out of order, and {theirs.name} has none: give it ids",
        )


def _keys(ours: Texts, theirs: Texts) -> tuple[str, str] | None:
    """The two columns to join by, which need not have the same name."""
    if "id" in ours.keys and "id" in theirs.keys:
        return "id", "id"
    pairs = list(product(ours.identifying(), theirs.identifying()))
    alike = [(one, other) for one, other in pairs if set(ours.keys[one]) == set(theirs.keys[other])]
    moved = [(one, other) for one, other in alike if ours.keys[one] != theirs.keys[other]]
    # Failing those, a join that will be refused if the rows differ. Row numbers alone prove nothing.
    shared = [(name, name) for name in ours.keys if name in theirs.keys]
    named = [(one, other) for one, other in pairs if not (ours.counts(one) or theirs.counts(other))]
    return next(iter([*moved, *alike, *named, *shared]), None)
