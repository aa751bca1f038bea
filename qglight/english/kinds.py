"""What kind of thing a noun names. An option of another kind than the answer is ruled out at a glance."""

import re

from qglight.english.words import stem

# For each kind: words that name the kind itself, common members, and endings.
_KINDS = {
    "process": (
        "process method procedure technique mechanism stage phase step action act activity event change practice "
        "phenomenon effect operation movement way means",
        "reaction cycle transport transfer exchange flow growth division release uptake test war revolt election",
        r"[sy]sis|ation|usion|ption|ution|uction|scopy|[^ei]ing",
    ),
    "quantity": (
        "amount measure number quantity property characteristic value level degree difference size unit extent rate",
        "distance length ratio concentration pressure temperature mass weight volume speed force charge range "
        "gradient frequency energy power cost price tax income profit time period resolution magnification",
        r"ity|length|ance|ence",
    ),
    "organism": (
        "organism species creature",
        "animal plant bacterium bacteria microbe microorganism fungus fungi alga algae virus insect bird fish mammal",
        r"troph|vore|karyote",
    ),
    "person": (
        "person people individual someone member worker official",
        "employee manager leader ruler owner scientist student teacher customer user citizen king queen child parent",
        r"ist|ician",
    ),
    "group": (
        "organization organisation institution body",
        "company firm team committee agency government court party union department board council nation "
        "assembly parliament congress senate army",
        "",
    ),
    "substance": (
        "substance molecule compound chemical material particle element medium fluid",
        "protein enzyme pigment lipid fat sugar acid gas liquid solution ion atom electron hormone mineral "
        "metal water oxygen hydrogen nitrogen carbon salt starch fuel drug vitamin polymer",
        r"ose|[aeiou][^aeiou]ase|ide|[^aeiou]ate|ium|[^aeiou]in|ol|phyll",
    ),
    "part": (
        "structure part component region area space place site feature portion",
        "organelle organ tissue layer membrane wall opening pore channel cavity compartment sac stack fiber fibre "
        "filament tube tubule network junction nucleus vessel bone muscle gland leaf root stem surface",
        r"some|plasm|plast",
    ),
    "device": (
        "device tool instrument machine equipment",
        "engine pump valve sensor circuit motor switch server computer program vehicle",
        r"scope|meter",
    ),
    "statement": (
        "idea concept statement principle document",
        "theory law rule model hypothesis belief doctrine policy agreement contract treaty plan report right",
        r"ism",
    ),
    "illness": ("condition disorder", "disease illness infection syndrome injury", r"itis|emia|pathy"),
}
_GENERAL = {stem(word) for general, _, _ in _KINDS.values() for word in general.split()}
_KIND_OF = {stem(word): kind for kind, (*lists, _) in _KINDS.items() for word in " ".join(lists).split()}


def kind_of(*nouns: str) -> str:
    """That of the first of them whose kind is known, or else by their endings, or nothing."""
    for noun in nouns:
        if kind := _KIND_OF.get(stem(noun)):
            return kind
    for noun in nouns:
        for kind, (_, _, endings) in _KINDS.items():
            if endings and re.fullmatch(rf".{{3,}}(?:{endings})s?", noun.lower()):
                return kind
    return ""


def is_general(noun: str) -> bool:
    """Whether it names a whole kind, so that a phrase which ends in it is true of many things."""
    return stem(noun) in _GENERAL
