import random

import pytest

from crowdtally.service.files.layout import Kind
from tests.service.files.samples import DARWIN_CORE, delimited, read, refusal, rows_of, taxa

OAKS = [("Fagaceae", "", "family"), ("Quercus", "Fagaceae", "genus"), ("Quercus robur", "Quercus", "species")]


@pytest.mark.parametrize(
    "text",
    [
        "label,parent,rank\nQuercus robur,quercus,species\nQuercus,Fagaceae,genus\nFagaceae,,family\n",
        "Our trees\n\nName;Parent;Rank\nFagaceae;NA;family\nQuercus;Fagaceae;genus\nQuercus robur;Quercus;species\n",
        "id,parent_id,name,rank\n1,,Fagaceae,family\n2,1.0,Quercus,genus\n3,2.0,Quercus robur,species\n",
        "id,parent,name,rank\n1,,Fagaceae,family\n2,1,Quercus,genus\n3,2,Quercus robur,species\n",
        "Species,Common name,Genus,Family\nQuercus robur,oak,Quercus,Fagaceae\n",
        "order,family,genus,species\nNA,Fagaceae,Quercus,robur\n,Fagaceae,Quercus,\n",
        "family,genus,species\n,Quercus,Quercus robur\nFagaceae,Quercus,Quercus robur\n",
        DARWIN_CORE,
        DARWIN_CORE.replace("taxonID", "dwc:taxonID").replace("taxonRank", "http://rs.tdwg.org/dwc/terms/taxonRank"),
        "scientificName,taxonRank,taxonomicStatus,family,genus\nQuercus robur,species,accepted,Fagaceae,Quercus\n",
    ],
)
def test_every_form_gives_the_same_tree_with_parents_first(text):
    assert taxa(text) == OAKS


def test_columns_of_other_names_are_ranks_where_they_nest():
    assert taxa("sound,group\nbark,animal\nmoo,animal\n") == [
        ("animal", "", "group"),
        ("bark", "animal", "sound"),
        ("moo", "animal", "sound"),
    ]
    assert "a taxonomy has label,parent" in refusal("a,b\n1,x\n2,y\n", kind=Kind.TAXONOMY)


def test_a_taxonomy_with_parents_is_recognised_without_its_kind():
    assert list(read("label,parent\noak,tree\ntree,\n").records) == list(read(DARWIN_CORE).records) == [Kind.TAXONOMY]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,parent\nr,\na,b\nb,c\nc,a\n", "cycle (lines 3, 4, 5): 'a' is under 'b' is under 'c' is under 'a'"),
        ("label,parent\na,A\n", "cycle (line 2)"),
        (
            "label,parent\noak,Quercus\nelm,Ulmus\n",
            "2 parents: 'Quercus' (of 'oak', line 2), 'Ulmus' (of 'elm', line 3)",
        ),
        ("label,parent\na,\nb,\nc,a\nC,b\n", "'c' is both under 'a' (line 4) and under 'b' (line 5)"),
        ("family,genus\nFagaceae,Quercus\nRosaceae,Quercus\n", "'Quercus' is both under 'Fagaceae' (line 2) and"),
        (DARWIN_CORE.replace("2\t1\t", "2\t9\t"), "1 parent: '9' (of 'Quercus', line 3)"),
        (DARWIN_CORE.replace("1\t\t\t", "1\t3\t\t"), "cycle"),
        (DARWIN_CORE + "3\t2\t\tQuercus ilex\t\tspecies\n", "two taxa have the id '3' (lines 2, 6)"),
    ],
)
def test_a_broken_tree_is_refused_with_its_names_and_lines(text, message):
    assert message in refusal(text, kind=Kind.TAXONOMY)


def test_synonyms_lead_to_their_accepted_taxon_and_doubtful_ones_are_reported():
    more = [
        (5, "", 4, "Q. old"),
        (6, "", 99, "Q. lost"),
        (7, "", 3, "Q. both"),
        (8, "", 2, "Q. both"),
        (9, "", 3, "Quercus"),
    ]
    contents = read(DARWIN_CORE + delimited([(*row, "", "") for row in more], "\t"))
    assert contents.synonyms == {"Quercus pedunculata": (5, "Quercus robur"), "Q. old": (6, "Quercus robur")}
    assert sorted(contents.notes.skipped.values()) == [[7], [8, 9], [10]]


def test_two_taxa_of_one_name_stay_two():
    text = DARWIN_CORE + "5\t\t\tQuercus Sm.\tSm.\tgenus\n6\t5\t\tQuercus volans\t\tspecies\n"
    assert ("Quercus volans", "Quercus Sm.", "species") in taxa(text)
    text = "kingdom,genus,species\nPlantae,Morus,Morus alba\nAnimalia,Morus,Morus bassanus\n"
    assert ("Morus bassanus", "Morus (Animalia)", "species") in taxa(text)


def test_any_tree_in_any_order_comes_back_whole_and_a_long_chain_is_no_trouble():
    chance = random.Random(0)
    for size, reach in ((30, 30), (5000, 1)):
        parents = {f"t{at}": f"t{chance.randrange(max(0, at - reach), at)}" if at else "" for at in range(size)}
        found = taxa(delimited([("label", "parent"), *chance.sample(list(parents.items()), size)]))
        order = {label: at for at, (label, *_) in enumerate(found)}
        assert {label: parent for label, parent, _ in found} == parents
        assert all(order[parent] < order[label] for label, parent in parents.items() if parent)


@pytest.mark.parametrize("text", [DARWIN_CORE.replace(" ", "\xa0"), "# Exported today\n# By us\n" + DARWIN_CORE])
def test_a_checklist_may_have_notes_above_it_and_other_blanks_in_its_names(text):
    assert rows_of(read(text), Kind.TAXONOMY, "parent", "rank") == taxa(DARWIN_CORE)
