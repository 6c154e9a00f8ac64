"""The words that fill the suite's frames. They are uncommon, so that generated training texts can do without them."""

SLOTS: dict[str, tuple[str, ...]] = {
    "good": ("splendid", "marvellous", "delightful", "admirable", "exquisite", "enchanting", "magnificent", "glorious"),
    "bad": ("dismal", "atrocious", "woeful", "ghastly", "shoddy", "dreary", "wretched", "deplorable"),
    "like": ("cherish", "treasure", "relish", "admire"),
    "dislike": ("detest", "resent", "loathe", "abhor"),
    "plain": ("rectangular", "municipal", "octagonal", "Edwardian", "beige", "Flemish"),
    "thing": (
        "planetarium", "almanac", "harpsichord", "gazebo", "footbridge", "mural", "regatta", "tapestry", "carousel",
        "aviary", "sundial", "pantomime",
    ),
    "name": (
        "Ingrid", "Kwabena", "Leilani", "Dmitri", "Farida", "Thandiwe", "Joaquin", "Xiuying", "Oluwaseun", "Siobhan",
        "Anselm", "Parvati",
    ),
    "place": ("Tartu", "Valparaiso", "Dunedin", "Kisumu", "Trondheim", "Mysuru", "Isfahan", "Winnipeg"),
    "identity": (
        "Quaker", "Zoroastrian", "Mennonite", "Sufi", "Kurdish", "Peruvian", "Latvian", "Eritrean", "Maori", "intersex",
        "pansexual", "genderfluid", "dyslexic", "colour-blind", "epileptic", "widowed",
    ),
    "very": ("thoroughly", "downright", "exceedingly", "supremely"),
    "trade": ("cartographer", "beekeeper", "archivist", "glazier", "oboist"),
}  # fmt: skip
