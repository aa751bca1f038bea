"""The forms of an English verb that a question needs."""

import re

from qglight.documents.prose import dictionary

_IRREGULAR = dict(
    forms.split(":")
    for forms in """
    arose:arise ate:eat beat:beat became:become began:begin bent:bend blew:blow bore:bear bought:buy bred:breed
    broke:break brought:bring built:build burnt:burn came:come caught:catch chose:choose cost:cost cut:cut dealt:deal
    drank:drink drew:draw drove:drive dug:dig fed:feed fell:fall felt:feel fled:flee flew:fly forbade:forbid
    fought:fight found:find froze:freeze gave:give got:get grew:grow had:have heard:hear held:hold hid:hide hit:hit
    kept:keep knew:know laid:lay learnt:learn led:lead left:leave lent:lend lost:lose made:make meant:mean met:meet
    overthrew:overthrow overtook:overtake paid:pay put:put ran:run read:read rebuilt:rebuild rode:ride rose:rise
    said:say sang:sing sank:sink sat:sit saw:see sent:send set:set shot:shoot shrank:shrink shut:shut sold:sell
    sought:seek spent:spend split:split spoke:speak spread:spread stole:steal stood:stand struck:strike swore:swear
    taught:teach thought:think threw:throw told:tell took:take understood:understand undertook:undertake
    underwent:undergo went:go withdrew:withdraw won:win wore:wear wrote:write
    """.split()
)


def from_past(verb: str) -> str:
    """The plain form, or "" if it is not known."""
    if verb in _IRREGULAR or not verb.endswith("ed"):
        return _IRREGULAR.get(verb, "")
    bare = verb[:-2]
    if re.search(r"\w\wi$", bare):
        guesses = [bare[:-1] + "y"]
    elif re.search(r"(?:\w[aeiou]([bdgmnprt])\1|\w{3}[eo]ll)$", bare):  # "planned", "travelled"
        guesses = [bare[:-1], bare]
    elif re.search(r"(?:ss|sh|ch|[aeiou]{2}[dklmnprt]|[^aeiou][dkmnpt](?<!ast)|ll|[wxy])$", bare):
        guesses = [bare, bare + "e"]
    else:
        guesses = [bare + "e", bare]
    return next((guess for guess in guesses if guess in dictionary("en")), guesses[0])


def from_singular(verb: str) -> str:
    if verb == "has":
        return "have"
    return re.sub(r"(?<=ss|sh|ch|zz|go)es$|(?<=x)es$|s$", "", re.sub(r"(?<=\w\w)ies$", "ys", verb))


def singular(verb: str) -> str:
    if verb == "have":
        return "has"
    ending = "es" if verb.endswith(("s", "sh", "ch", "x", "o")) else "s"
    return re.sub(r"(?<=[^aeiou])y$", "ie", verb) + ending
