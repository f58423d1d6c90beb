import json

import pytest

from crowdtally.service.files.layout import Kind, QuestionType
from tests.service.files.samples import (
    INATURALIST,
    PRODIGY,
    TOLOKA,
    choice,
    delimited,
    identification,
    json_lines,
    read,
    rows_of,
    types,
    votes,
)


def label_studio(*results):
    """One task, with an annotation for each list of results."""
    annotations = [{"completed_by": number, "result": result} for number, result in enumerate(results, 1)]
    return json.dumps([{"id": 9, "data": {}, "annotations": annotations}])


def test_label_studios_submitted_but_empty_annotation_is_an_answer_of_none():
    contents = read(label_studio([], [choice()], [choice("fox")]))
    assert rows_of(contents) == [("9:tree", "1", ""), ("9:tree", "2", ""), ("9:tree", "3", "fox")]
    assert types(contents) == {"tree": "many"}


def test_label_studios_rare_empty_annotation_leaves_a_single_choice_single():
    contents = read(label_studio([], *[[choice("fox")]] * 30))
    assert (types(contents), len(rows_of(contents))) == ({"tree": "one"}, 30)
    assert "--question-type" in next(iter(contents.notes.skipped))


def test_label_studios_pages_are_items_of_their_own():
    pages = [{**choice(label), "item_index": index} for index, label in enumerate(("cover", "table"))]
    assert votes(label_studio(pages)) == [("9:0:tree", "1", "cover"), ("9:1:tree", "1", "table")]


@pytest.mark.parametrize("shape", [{"format": "rle", "rle": [1]}, {}])
def test_label_studios_choices_about_a_region_are_not_the_tasks(shape):
    region = {"id": "r", "type": "brushlabels", "from_name": "mask", "value": {"rle": [1], "brushlabels": ["leaf"]}}
    about = {**choice(), "id": "r", "value": {"choices": ["elm"], **shape}}
    contents = read(label_studio([choice("oak"), region, about]))
    assert (rows_of(contents), len(contents.notes.skipped)) == ([("9:tree", "1", "oak")], 2)


def test_label_studios_numbers_are_numbers():
    contents = read(label_studio([{"type": "number", "from_name": "trees", "value": {"number": 2.5}}]))
    assert (rows_of(contents), types(contents)) == ([("9:trees", "1", "2.5")], {"trees": "number"})


def mturk(names, *rows):
    header = ("HITId", "AssignmentId", "WorkerId", *(f"Answer.{name}" for name in names.split()))
    return delimited([header, *(("H", f"A{at}", f"W{at}", *row.split(",")) for at, row in enumerate(rows))])


@pytest.mark.parametrize("names", ["tree.elm tree.oak", "elm.on oak.on", "elm.elm oak.oak"])
def test_mturks_column_for_each_option_is_folded(names):
    assert [label for *_, label in votes(mturk(names, "false,true", "TRUE,False"))] == ["oak", "elm"]
    assert [label for *_, label in votes(mturk(names, "true,true", "false,false"))] == ["elm + oak", ""]


def test_mturks_folded_columns_may_be_bundled_or_chosen_alone():
    text = mturk("t1.elm t1.oak t2.elm t2.oak", "false,true,true,false")
    assert votes(text) == [("H:1", "W0", "oak"), ("H:2", "W0", "elm")]
    assert votes(text, columns={"label": "t1.oak"}) == [("H", "W0", "true")]


def test_mturks_ticks_have_no_order_and_only_a_set_gets_a_new_id():
    contents = read(mturk("tree", "oak|elm", "elm|oak", "oak"))
    assert [row[2:] for row in rows_of(contents, Kind.VOTES, "id")] == [
        ("elm + oak", "mturk:A0:set"),
        ("elm + oak", "mturk:A1:set"),
        ("oak", "mturk:A2"),
    ]
    assert types(contents) == {"": "many"}


def test_mturks_columns_that_are_given_a_type_are_questions():
    stated = {"tree": QuestionType.ONE, "height": QuestionType.NUMBER}
    found = votes(mturk("tree height comment", "oak,12,fun"), question_types=stated)
    assert found == [("H:tree", "W0", "oak"), ("H:height", "W0", "12")]


def test_tolokas_lists_are_sets():
    text = TOLOKA.replace("short\t0", 'short\t"[""oak"", ""elm""]"')
    assert (votes(text)[1], types(read(text))) == (("t2", "w1", "elm + oak"), {"": "many"})


def test_prodigys_choice_is_what_was_accepted():
    contents = read(json_lines(PRODIGY))
    assert rows_of(contents) == [("leaf", "ann", "oak")]
    assert list(contents.notes.skipped.values()) == [[2], [3]]


def test_prodigys_numbered_options_go_by_their_text_and_a_long_text_by_its_hash():
    task = {"text": "x" * 2000, "options": [{"id": 0, "text": "oak"}, {"id": 1, "text": "elm"}], "accept": [1, 0]}
    contents = read(json_lines([PRODIGY[0] | task, PRODIGY[1]]))
    assert (rows_of(contents), types(contents)) == ([("1", "ann", "elm + oak")], {"": "many"})


def test_prodigys_suggested_label_or_span_is_a_question_that_is_accepted_or_rejected():
    task = {"text": "leaf", "_input_hash": 1, "_session_id": "ann", "answer": "accept"}
    span = {"spans": [{"start": 0, "end": 4, "label": "PLANT"}], "_task_hash": 77}
    tasks = [
        {"label": "OAK"},
        {"label": "ELM", "answer": "reject"},
        span | {"_view_id": "ner"},
        span | {"_view_id": "ner_manual"},
    ]
    contents = read(json_lines(task | each for each in tasks))
    assert rows_of(contents) == [
        ("leaf:OAK", "ann", "accept"),
        ("leaf:ELM", "ann", "reject"),
        ("leaf:77", "ann", "accept"),
    ]
    assert list(contents.notes.skipped.values()) == [[4]]


FLAT = [
    each | {"observation": {"id": seen["id"]}} for seen in INATURALIST["results"] for each in seen["identifications"]
]
INATURALIST_TABLE = delimited(
    [
        ("id", "observation.id", "user.id", "taxon.id", "taxon.ancestor_ids", "current", "category"),
        *(
            (
                each["id"],
                each["observation"]["id"],
                each["user"]["id"],
                each["taxon"]["id"],
                each["taxon"]["ancestor_ids"],
                each["current"],
                "leading",
            )
            for each in FLAT
        ),
    ]
)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(INATURALIST),
        json_lines(INATURALIST["results"]),
        json.dumps({"total_results": 4, "results": FLAT}),
        json_lines([{"results": FLAT[:2]}, {"results": FLAT[2:]}]),
        INATURALIST_TABLE,
    ],
)
def test_inaturalists_current_identifications_are_votes_and_their_ancestry_is_the_tree(text):
    contents = read(text)
    assert rows_of(contents, Kind.VOTES, "id") == [("70", "8", "5", "inaturalist:2"), ("71", "9", "2", "inaturalist:3")]
    assert rows_of(contents, Kind.TAXONOMY, "parent") == [("1", ""), ("2", "1"), ("6", "2"), ("5", "2")]
    assert (contents.withdrawals["item"], contents.withdrawals["annotator"]) == (["71"], ["7"])
    assert sum(map(len, contents.notes.skipped.values())) == 2


def test_inaturalists_taxa_can_go_by_name_and_two_of_one_name_stay_two():
    twin = identification(5, 9, 30, 1)
    twin["taxon"]["name"] = "Name5"
    text = json.dumps([*INATURALIST["results"], {"id": 72, "identifications": [twin]}])
    assert [label for *_, label in votes(text, columns={"label": "name"})] == ["Name5 (5)", "Name2", "Name5 (30)"]
