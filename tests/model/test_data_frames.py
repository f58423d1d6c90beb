import pytest

from crowdtally.model import Consensus

TABLES = ("items", "annotators", "classes", "alerts")


def add(consensus, label, items):
    votes = [(f"{label}{number}", f"a{who}", label) for number in range(items) for who in range(5)]
    return consensus.add_votes(*zip(*votes, strict=True))


def test_each_table_says_what_the_views_say():
    consensus = Consensus(warm_up_items=20)
    add(consensus, "oak", 30), add(consensus, "elm", 12)
    consensus.add_items(["007"])
    items, annotators, classes, alerts = map(consensus.to_frame, TABLES)
    assert items["label"].value_counts().to_dict() == {"oak": 30, "elm": 12}
    assert items.loc["elm3", "confidence"] == consensus.result("elm3").confidence
    assert (items.loc["007", "votes"], str(items["class_id"].dtype)) == (0, "Int64")
    assert annotators.eval("(skill_low <= skill) & (skill <= skill_high) & (votes == 42)").tolist() == [True] * 5
    assert classes.set_index("label")["items"].to_dict() == {"oak": 30, "elm": 12}
    assert alerts["label"].tolist() == ["elm"]
    assert classes.loc[alerts.index[0], "signature"]["elm"] > 0.9
    for name, full in zip(TABLES, (items, annotators, classes, alerts), strict=True):
        assert Consensus().to_frame(name).dtypes.to_dict() == full.dtypes.to_dict()


def test_an_unknown_table_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match="items, annotators, classes, alerts"):
        Consensus().to_frame("votes")
