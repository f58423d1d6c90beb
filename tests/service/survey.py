"""A simulated camera-trap survey, with a taxonomy, a classifier, embeddings, and questions of each type."""

import random

QUESTIONS = {
    "species": {"type": "one"},
    "age": {"type": "one", "follows": "species"},
    "others": {"type": "many"},
    "count": {"type": "number", "follows": "others"},
    "doing": {"type": "many", "follows": "others"},
    "distance": {"type": "number", "tolerance": 2},
}
GENERA = {"lion": "Panthera", "leopard": "Panthera", "kudu": "Tragelaphus", "nyala": "Tragelaphus", "dog": "Lycaon"}
SPECIES = list(GENERA)


def taxon(label, parent, rank=None):
    return {"type": "taxon", "label": label, "parent": parent, "rank": rank}


TAXA = [
    *(taxon(species, genus, "species") for species, genus in GENERA.items()),
    *(taxon(genus, "Mammalia", "genus") for genus in dict.fromkeys(GENERA.values())),
    taxon("Mammalia", None, "class"),
]
SETTINGS = {
    "type": "configure_consensus",
    "settings": {"questions": QUESTIONS, "retirement": {"confidence": 0.9, "min_votes": 3}},
}


def simulated_survey(photos, seed=0, *, corrected=False):
    """Return its events. With `corrected`, taxa move and a question changes its type meanwhile, which starts sweeps."""
    rng = random.Random(seed)
    skills = [rng.uniform(0.5, 0.95) for _ in range(12)]
    placed = [(photo + 8 * rng.random(), event) for photo in range(photos) for event in _photo(photo, skills, rng)]
    if corrected:
        retyped = {"questions": QUESTIONS | {"age": {"type": "many", "follows": "species"}}}
        corrections = (
            *(taxon("Carnivora", "Mammalia", "order"), taxon("Panthera", "Carnivora", "genus")),
            *(taxon("kudu", "Strepsiceros", "species"), taxon("Strepsiceros", "Mammalia", "genus")),
            {"type": "configure_consensus", "settings": retyped},
            {"type": "gold", "item": "photo1", "question": "others", "labels": ["dog"]},
            {"type": "delete_item", "item": "photo2"},
            {"type": "refit"},
        )
        placed += [(photos * rng.uniform(0.4, 1), event) for event in corrections]
    return [SETTINGS, *TAXA, *(event for _, event in sorted(placed, key=lambda each: each[0]))]


def _photo(number, skills, rng):
    item, (truth, *rest) = f"photo{number}", rng.sample(SPECIES, 3)
    others = {label: rng.randint(1, 8) for label in rest[: rng.randrange(3)]}
    distance, age = rng.uniform(2, 30), rng.choice(["young", "adult"])
    yield {"type": "item", "item": item, "embedding": [round(rng.gauss(each == truth, 0.3), 3) for each in SPECIES]}
    first, second = (truth, rest[0]) if rng.random() < 0.8 else (rest[0], truth)
    guess = {"question": "species", "model": "v1", "probabilities": {first: rng.choice([0.5, 0.8]), second: 0.15}}
    yield {"type": "prediction", "item": item, **guess}
    for who in rng.sample(range(len(skills)), 4):
        label = rng.choice([truth] * 4 + [GENERA[truth]]) if rng.random() < skills[who] else rng.choice(SPECIES)
        seen = [each for each in others if rng.random() < skills[who]]
        answers = [
            {"question": "species", "label": label},
            {"question": "age", "about": label, "label": age if rng.random() < 0.8 else "adult"},
            {"question": "others", "labels": seen},
            {"question": "distance", "value": round(rng.gauss(distance, 1 / skills[who]), 1)},
        ]
        for each in seen:
            count = others[each] + (rng.random() > skills[who])
            answers.append({"question": "count", "about": each, "value": "6-10" if count > 5 else count})
            answers.append({"question": "doing", "about": each, "labels": rng.choice([["eats"], ["eats", "walks"]])})
        yield from ({"type": "vote", "item": item, "annotator": f"a{who}", **answer} for answer in answers)
