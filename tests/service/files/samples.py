"""Small files written for these tests, and short ways to read them."""

import csv
import io
import json

import pytest

from crowdtally.service.errors import InputError
from crowdtally.service.files.events import record_events
from crowdtally.service.files.layout import Kind, Layout
from crowdtally.service.files.reading import read_bytes
from crowdtally.service.files.records import REQUIRED_FIELDS

HEADER = ("item", "annotator", "label")
VOTES = [("leaf 1", "zoë", "chêne"), ("leaf 1", "bo", "elm"), ("007", "zoë", "elm"), ("7", "bo", "NA")]


def delimited(rows, delimiter=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def workbook(**sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def parquet(**columns):
    import pyarrow
    import pyarrow.parquet

    data = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), data)
    return data.getvalue()


def read(data, **layout):
    return read_bytes(data.encode() if isinstance(data, str) else data, "sample", Layout(**layout))


def rows_of(contents, kind=Kind.VOTES, *more):
    records = contents.records[kind]
    return list(zip(*(records[name] for name in (*REQUIRED_FIELDS[kind], *more)), strict=True))


def votes(data, **layout):
    return rows_of(read(data, **{"kind": Kind.VOTES, **layout}))


def refusal(data, **layout):
    with pytest.raises(InputError) as caught:
        read(data, **{"kind": Kind.VOTES, **layout})
    return str(caught.value)


CLEAN = delimited([HEADER, *VOTES])


def zooniverse_csv(*classifications):
    """Each is (id, user id, subject, annotations), and optionally other columns' values."""
    rows = [
        {
            "classification_id": number,
            "user_name": f"name-{user}" if user else "not-logged-in-ab12",
            "user_id": user,
            "workflow_id": 4,
            "workflow_version": "16.50",
            "created_at": "2025-02-03 04:05:06 UTC",
            "gold_standard": "",
            "annotations": json.dumps(annotations),
            "subject_data": json.dumps({subject: {"retired": None}}),
            "subject_ids": subject,
            **(others[0] if others else {}),
        }
        for number, user, subject, annotations, *others in classifications
    ]
    return delimited([rows[0], *(row.values() for row in rows)])


def kinesis_message(number, user, subject, annotations):
    links = {"project": "1", "user": user, "workflow": "4", "subjects": [subject]}
    data = {"id": number, "created_at": "2025-02-03T04:05:06.000Z", "annotations": annotations, "links": links}
    return {"payload": [{"source": "panoptes", "type": "classification", "data": data, "linked": {}}]}


def choice(*labels, question="tree"):
    return {"type": "choices", "from_name": question, "to_name": "image", "value": {"choices": list(labels)}}


LABEL_STUDIO = [
    {
        "id": 11,
        "data": {"image": "a.jpg"},
        "predictions": [{"model_version": "m", "score": 0.5, "result": [choice("ash")]}],
        "annotations": [
            {"id": 1, "completed_by": 5, "result": [choice("oak")], "history": [{"result": [choice("oak")]}]},
            {"id": "2", "completed_by": {"id": 6, "email": "x@example.org"}, "result": [choice('an "elm"\nor so')]},
            {"id": 3, "completed_by": 7, "was_cancelled": True, "result": [choice("ash")]},
        ],
    },
    {
        "id": 12,
        "data": {"image": "b.jpg"},
        "annotations": [
            {
                "id": 4,
                "completed_by": 5,
                "ground_truth": True,
                "updated_at": "2025-01-02T03:04:05.678Z",
                "result": [
                    choice("oak", "ash"),
                    {"type": "rating", "from_name": "health", "value": {"rating": 4}},
                    {"type": "rectanglelabels", "from_name": "box", "value": {"x": 1, "rectanglelabels": ["leaf"]}},
                ],
            }
        ],
    },
]
MTURK = """HITId,AssignmentId,WorkerId,AssignmentStatus,SubmitTime,Input.url,Answer.tree.label,Approve,Reject
H1,A1,W1,Approved,Thu Sep 22 21:47:22 PDT 2016,a.jpg,oak
H1,A2,W2,Rejected,Thu Sep 22 21:48:00 PDT 2016,a.jpg,elm
H2,A3,W1,Submitted,Thu Sep 22 21:49:00 PDT 2016,b.jpg,ash
"""
TOLOKA = delimited(
    [
        [
            *("INPUT:text", "OUTPUT:tree", "GOLDEN:tree"),
            *(f"ASSIGNMENT:{name}" for name in ("task_id", "assignment_id", "worker_id", "status", "started")),
        ],
        ["tall\r\nand old", "1", "1", "t1", "page1", "w1", "APPROVED", "2021-06-01T10:00:00.123"],
        ["short", "0", "", "t2", "page1", "w1", "APPROVED", "2021-06-01T10:00:00.123"],
        [""] * 8,
        ["tall\r\nand old", "", "1", "t1", "page2", "w2", "EXPIRED", "2021-06-01T11:00:00.000"],
        ["short", "1", "", "t3", "page3", "w3", "SUBMITTED", "2021-06-01T12:00:00.000"],
    ],
    "\t",
)
WILDBOOK = """\
annot_1_rowid,annot_2_rowid,review_count,review_evidence_decision,review_meta_decision,review_user_identity,\
review_user_confidence,review_tags
1,2,1,0,NULL,user:bo,4,blurry;photobomb
1,2,0,1,,user:bo,2,
3,4,0,2,1,user:bo,,
5,6,0,2,,algo:vamp,,
7,8,0,,,user:bo,,
7,9,0,3,,user:bo,,
"""


def survey(task="T0", **choices):
    """A survey's annotation. Each choice has its follow-ups' answers."""
    return {"task": task, "value": [{"choice": code, "answers": given} for code, given in choices.items()]}


def types(contents):
    """Each question's type, and after it the question that it follows."""
    return {key: " ".join(filter(None, (each.type, each.follows))) for key, each in contents.questions.items()}


def events_of(contents, kind=Kind.VOTES, **options):
    return list(record_events(contents.records[kind], None, contents.notes, **options))


def taxa(data, **layout):
    contents = read(data, kind=Kind.TAXONOMY, **layout)
    return rows_of(contents, Kind.TAXONOMY, "parent", "rank")


def identification(number, user, taxon, *ancestors, **more):
    described = {"id": taxon, "ancestor_ids": [48460, *ancestors], "name": f"Name{taxon}", "rank": f"r{len(ancestors)}"}
    time = f"2025-03-01T10:00:{number:02}+01:00"
    return {"id": number, "user": {"id": user}, "taxon": described, "current": True, "created_at": time, **more}


INATURALIST = {
    "results": [
        {"id": 70, "identifications": [identification(1, 8, 6, 1, 2, current=False), identification(2, 8, 5, 1, 2)]},
        {"id": 71, "identifications": [identification(3, 9, 2, 1), identification(4, 7, 6, 1, 2, current=False)]},
    ]
}
PRODIGY = [
    {"text": "leaf", "_input_hash": 1, "accept": ["oak"], "answer": "accept", "_annotator_id": "ann"},
    {"text": "leaf", "_input_hash": 1, "accept": ["elm"], "answer": "ignore", "_annotator_id": "bo"},
    {"text": "leaf", "_input_hash": 1, "accept": ["elm"], "answer": "reject", "_annotator_id": "cy"},
]
CAMERA_TABLE = """item,annotator,question,about,label
p1,ann,species,,deer
p1,ann,count,deer,2
p1,ann,species,,fox
p1,ann,count,fox,6-10
p1,ann,young,deer,yes
p2,ann,species,,
"""
DARWIN_CORE = delimited(
    [
        [
            "taxonID",
            "parentNameUsageID",
            "acceptedNameUsageID",
            "scientificName",
            "scientificNameAuthorship",
            "taxonRank",
        ],
        (3, 2, 3, "Quercus robur L.", "L.", "SPECIES"),
        (2, 1, "", "Quercus L.", "L.", "genus"),
        (1, "", "", "Fagaceae", "", "family"),
        (4, "", 3, "Quercus pedunculata Ehrh.", "Ehrh.", "species"),
    ],
    "\t",
)
