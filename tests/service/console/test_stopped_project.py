import pytest
from playwright.sync_api import expect

from crowdtally.service.client import Client, ServiceError
from deploy.service import Service
from tests.service.console.scenes import notice
from tests.service.faults.poison import POISONED
from tests.service.projects import vote


def test_a_stopped_project_says_so_and_an_admin_skips_the_event(tmp_path, page):
    with Service(command=POISONED, data=tmp_path) as service, Client(service.url, "plants") as client:
        client.vote("before", "ann", "oak")
        client.send([vote("bad", "ann", "elm", id="poison-1"), vote("after", "ann", "oak")])
        page.goto(f"{service.url}/#/plants/items")
        expect(page.get_by_role("alert")).to_contain_text("What you see here is from before")
        page.get_by_role("button", name="Show the event").click()
        expect(page.get_by_role("alert")).to_contain_text("poison-1")
        page.get_by_role("button", name="Try again").click()
        expect(notice(page)).to_contain_text("still stopped")
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Skip it").click()
        expect(page.get_by_role("alert")).to_have_count(0)
        assert [item["item"] for item in client.items()] == ["after", "before"]

        client.send([vote("bad", "ann", "elm", id="poison-2")])
        with pytest.raises(ServiceError, match="has stopped"):
            client.settled()
        (stop,) = client.retry(*client.stopped())
        assert client.skip(stop) == []
