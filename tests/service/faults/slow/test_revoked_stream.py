"""A stream checks its token at each keep-alive, which is ten seconds apart."""

from itertools import islice

from crowdtally.service.tokens import Grant, create_token, revoke_token, token_id
from deploy.service import Service
from tests.service.api.test_stuck_clients import in_store


def test_an_idle_stream_ends_once_its_token_is_revoked(tmp_path):
    with Service(data=str(tmp_path)) as service:
        token = in_store(service, create_token, Grant("plants", "read"))
        service.http.headers["Authorization"] = f"Bearer {token}"
        with service.http.stream("GET", "/v1/projects/plants/stream") as stream:
            assert next(lines := stream.iter_lines()).startswith("id: ")
            in_store(service, revoke_token, token_id(token))
            assert list(islice(lines, 3)) == ["retry: 1000", ""]  # a third line would be a keep-alive
