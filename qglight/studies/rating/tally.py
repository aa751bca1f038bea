"""Filled sheets and their key, to each system's share of sound questions."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from qglight.errors import InputError, require
from qglight.io.files import read_json
from qglight.io.formats import Unreadable
from qglight.io.reader import raw_records
from qglight.metrics.shares import Share, agreement, difference, paired_p
from qglight.text.rows import Columns

log = logging.getLogger(__name__)

KEY_FORMAT = 1
LABELS = ("sound", "clumsy", "vague", "wrong", "junk")
OPTION_MARKS = ("one_right", "believable", "guessable", "given_away")
MARKS = ("worth", *OPTION_MARKS)

Rating = dict[str, Any]  # the "label", and True, False or None for each of `MARKS`

_COLUMNS = Columns(aliases={name: (name,) for name in ("id", "label", *MARKS)})
_LABELS = {spelling: label for label in LABELS for spelling in (label, label[0])}
_YES_NO = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)


def _sound_and(*marks: str) -> Callable[[Rating], bool | None]:
    def holds(rating: Rating) -> bool | None:
        found = [rating["label"] == "sound", *(rating[mark] for mark in marks)]
        return False if False in found else None if None in found else True

    return holds


# Each share: its heading, the marks that it needs, and whether a rating counts towards it.
_SHARES: dict[str, tuple[str, tuple[str, ...], Callable[[Rating], bool | None]]] = {
    "sound": ("Sound", (), _sound_and()),
    "worth": ("Sound and worth asking", ("worth",), _sound_and("worth")),
    "usable": ("Usable", ("one_right", "believable"), _sound_and("worth", "one_right", "believable")),
    "guessable": ("Guessable", ("guessable",), lambda rating: rating["given_away"] or rating["guessable"]),
    "given_away": ("Given away", ("given_away",), lambda rating: rating["given_away"]),
}


def tally(key: Path, sheets: Sequence[Path], baseline: str | None = None) -> dict[str, Any]:
    """Each sheet is one rater's. A question that several rated counts once, with the mean of their verdicts."""
    stored: Any = read_json(key) if key.suffix.lower() not in (".csv", ".jsonl", ".xlsx") else None
    require(
        isinstance(stored, dict) and stored.get("qglight_rating") == KEY_FORMAT,
        f"{key} is not a key that `qglight rate draw` wrote. Give the key first, and then the sheets",
    )
    items, names = stored["items"], stored["systems"]
    baseline = names[0] if baseline is None else baseline
    require(baseline in names, f"the baseline {baseline!r} is none of: {', '.join(names)}")
    require(len({sheet.resolve() for sheet in sheets}) == len(sheets), "a sheet is given twice")
    raters = [_read_sheet(sheet, items, key) for sheet in sheets]
    ratings = {id_: found for id_ in items if (found := [rater[id_] for rater in raters if id_ in rater])}
    if len(ratings) < len(items):
        log.warning(
            f"{len(items) - len(ratings):,} of the {len(items):,} questions have no label, and are left out."
        )

    verdicts = _verdicts(ratings, items)
    # A question is listed once for each time that the system, or one of its runs, wrote it.
    runs: dict[str, dict[int, list[str]]] = {name: defaultdict(list) for name in names}
    for id_ in ratings:
        for name, run in zip(items[id_]["systems"], items[id_]["runs"], strict=True):
            runs[name][run].append(id_)
    own = {name: [id_ for ids in runs[name].values() for id_ in ids] for name in names}

    def share(kind: str, name: str) -> Share | None:
        values = [(items[id_]["place"][0], verdicts[kind][id_]) for id_ in own[name] if id_ in verdicts[kind]]
        by_run = (
            [verdicts[kind][id_] for id_ in ids if id_ in verdicts[kind]] for ids in runs[name].values()
        )
        return Share.of(values, [fmean(found) for found in by_run if found]) if values else None

    def by_answer(name: str) -> dict[tuple[str, str], float]:
        grouped = defaultdict(list)
        for id_ in own[name]:
            grouped[tuple(items[id_]["place"])].append(verdicts["sound"][id_])
        return {place: fmean(values) for place, values in grouped.items()}

    systems = {}
    for name in names:
        require(own[name], f"no question of {name} has a label")
        counts = Counter[str]()
        for found in (ratings[id_] for id_ in own[name]):
            for rating in found:
                counts[rating["label"]] += 1 / len(found)  # type: ignore[assignment]
        shares = {kind: share(kind, name) for kind in verdicts}
        systems[name] = {
            "rated": len(own[name]),
            "seeds": [
                100 * fmean(verdicts["sound"][id_] for id_ in ids) for _, ids in sorted(runs[name].items())
            ],
            "labels": {label: round(counts[label], 6) for label in LABELS},
            "shares": {kind: found and found.as_percent() for kind, found in shares.items()},
            "against_baseline": None,
        }
        if name != baseline:
            pairs = {kind: (found, share(kind, baseline)) for kind, found in shares.items()}
            systems[name]["against_baseline"] = {
                kind: difference(one, other) if one and other else None
                for kind, (one, other) in pairs.items()
            } | {"paired": _paired(by_answer(name), by_answer(baseline))}
    return {"baseline": baseline, "systems": systems, "agreement": _agreement(raters, ratings)}


def _read_sheet(path: Path, items: Mapping[str, Any], key: Path) -> dict[str, Rating]:
    """Only the ids and the marks are read, so it does not matter what a spreadsheet made of the rest."""
    ratings: dict[str, Rating] = {}
    for number, record in enumerate(raw_records(str(path), _COLUMNS), 1):
        if not isinstance(record, Mapping):
            raise InputError(
                f"{path}, row {number}: {record if isinstance(record, Unreadable) else 'no row'}"
            )
        cells = {n: str(v).strip().lower() for n, v in _COLUMNS.rename(record).items() if v is not None}
        if not any(cells.get(name) for name in ("label", *MARKS)):
            continue
        id_ = cells.get("id", "")
        require(id_, f"{path}, row {number} has no id")
        require(id_ in items, f"{path} has the id {id_!r:.40}, which {key} lacks. Is it from another draw?")
        label = cells.get("label", "")
        require(
            label in _LABELS, f"{path}, {id_}: the label is {label!r:.40}, not one of {', '.join(LABELS)}"
        )
        for mark in MARKS:
            given = cells.get(mark)
            require(not given or given in _YES_NO, f"{path}, {id_}: {mark} is {given!r:.40}, not yes or no")
        rating = {"label": _LABELS[label]} | {mark: _YES_NO.get(cells.get(mark, "")) for mark in MARKS}
        require(
            ratings.setdefault(id_, rating) == rating, f"{path} rates {id_} twice: give each rater a sheet"
        )
    require(ratings, f"{path} has no labels: fill in its column `label`")
    return ratings


def _verdicts(ratings: Mapping[str, list[Rating]], items: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """For each share, by question. A share of only those that someone chose to mark would mislead."""
    verdicts = {}
    for kind, (title, marks, holds) in _SHARES.items():
        asked = {
            i: found for i, found in ratings.items() if items[i]["options"] or not {*marks} & {*OPTION_MARKS}
        }
        if not asked or not all(
            any(r[m] is not None for found in asked.values() for r in found) for m in marks
        ):
            continue
        known = {id_: [v for v in map(holds, found) if v is not None] for id_, found in asked.items()}
        if unknown := [id_ for id_, values in known.items() if not values]:
            log.warning(
                f"'{title}' is left out: {len(unknown):,} questions lack a mark for it (first: {unknown[0]})."
            )
        else:
            verdicts[kind] = {id_: fmean(values) for id_, values in known.items()}
    return verdicts


def _paired(ours: Mapping[tuple[str, str], float], theirs: Mapping[tuple[str, str], float]) -> Any:
    changes = [(place[0], value - theirs[place]) for place, value in ours.items() if place in theirs]
    better, worse = (sum(sign * change > 0 for _, change in changes) for sign in (1, -1))
    return (
        {"answers": len(changes), "better": better, "worse": worse, "p": paired_p(changes)}
        if changes
        else None
    )


def _agreement(raters: Sequence[Mapping[str, Rating]], ratings: Mapping[str, list[Rating]]) -> Any:
    if not (shared := sum(len(found) > 1 for found in ratings.values())):
        return None
    labels = [{id_: rating["label"] for id_, rating in rater.items()} for rater in raters]
    sound = [{id_: label == "sound" for id_, label in rater.items()} for rater in labels]
    return {
        "raters": len(raters),
        "questions": shared,
        "sound": agreement(sound),
        "labels": agreement(labels),
    }


def format_tally(found: Mapping[str, Any], table: Callable[[list[str], list[list[str]]], str]) -> str:
    systems, baseline = found["systems"], found["baseline"]
    titles = {kind: _SHARES[kind][0] for kind in systems[baseline]["shares"]}
    shares, changes = [], []
    for name, system in systems.items():
        cells = _cells("{share:.1f}% [{low:.1f}, {high:.1f}]", system["shares"], *titles)
        faults = [f"{round(system['labels'][label], 1):g}" for label in LABELS[1:]]
        shares.append([name, str(system["rated"]), *cells, *faults])
        if against := system["against_baseline"]:
            cells = _cells("{difference:+.1f} [{low:+.1f}, {high:+.1f}]", against, *titles)
            paired = _cells("{better} better, {worse} worse of {answers}, p = {p:.2g}", against, "paired")
            changes.append([name, *cells, *paired])
    parts = [table(["System", "Rated", *titles.values(), *map(str.title, LABELS[1:])], shares)]
    if changes:
        header = [f"Against {baseline}, 95% interval", *(f"Δ {title}" for title in titles.values())]
        parts.append(table([*header, "Sound, on shared answers"], changes))
    if seeded := {name: system["seeds"] for name, system in systems.items() if len(system["seeds"]) > 1}:
        listed = (f"{name} ({', '.join(f'{share:.1f}%' for share in own)})" for name, own in seeded.items())
        parts.append(f"The intervals, but not p, also cover the seeds of {', '.join(listed)}.")
    if agreed := found["agreement"]:
        sound, labels = (
            "undefined" if agreed[of] is None else f"{agreed[of]:.2f}" for of in ("sound", "labels")
        )
        parts.append(
            f"Krippendorff's alpha, on the {agreed['questions']:,} questions that several rated: "
            f"{sound} for sound or not, {labels} for the five labels."
        )
    return "\n\n".join(parts)


def _cells(form: str, values: Mapping[str, Any], *names: str) -> list[str]:
    return [form.format(**values[name]) if values[name] else "" for name in names]
