from tests.service.files.samples import kinesis_message


def message(*answers):
    """Each is a workflow and an answer's index."""
    payload = []
    for number, (workflow, index) in enumerate(answers, 1):
        (each,) = kinesis_message(str(number), str(number), "50", [{"task": "T0", "value": index}])["payload"]
        each["data"]["links"]["workflow"] = workflow
        payload.append(each)
    return {"payload": payload}


def test_a_bad_classification_and_another_workflow_cost_the_others_nothing(project):
    query = {"wait": True, "workflow": "4", "answers": '{"T0": ["Yes", "No"]}'}
    posted = message(("5", 0), ("4", 9), ("4", 1))
    receipt = project.request("POST", "/zooniverse", json=posted, params=query).json()
    assert (receipt["accepted"], [each["index"] for each in receipt["rejected"]]) == (1, [1])
    assert "only 2 answers are named" in receipt["rejected"][0]["reason"]
    assert receipt["warnings"] == ["skipped 1 (record 1): of another workflow"]
    item = project.get("/items/50:T0")
    assert (item["label"], item["votes"]) == ("No", 1)
