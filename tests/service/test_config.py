import os
import subprocess

import pytest
import typer

from crowdtally.service.commands.main import app
from crowdtally.service.config import check_variables, load_config
from crowdtally.service.errors import InputError
from deploy.servers import free_port
from deploy.service import COMMAND


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_flags_override_variables_which_override_the_file(tmp_path, monkeypatch, encoding):
    (file := tmp_path / "crowdtally.toml").write_text('port = 1\r\nprefix = "file"\r\nbatch_size = 1\r\n', encoding)
    monkeypatch.setenv("CROWDTALLY_PORT", "2")
    monkeypatch.setenv("CROWDTALLY_BATCH_SIZE", "2")
    monkeypatch.setenv("CROWDTALLY_ALLOWED_HOSTS", "a.example, b.example")
    config = load_config(file, port=3, host=None)
    assert (config.prefix, config.batch_size, config.port, config.host) == ("file", 2, 3, "127.0.0.1")
    assert config.allowed_hosts == ("a.example", "b.example")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("prot = 1", "`prot` is not a setting; did you mean `port`"),
        ('port = "eighty"', "`port` is wrong"),
        ("port = ", "not valid TOML.*line 1"),
        ('kafka = "127.0.0.1:9092"', "go together"),
        ('kafka = "broker"\nredis = "redis://127.0.0.1"', "HOST:PORT"),
        ('prefix = "a:b"', "`prefix` is wrong"),
        ('kafka_sasl = "PLAIN"', "kafka_username"),
        ('kafka_ca_file = "absent.pem"', "no file absent.pem"),
        ('[[webhooks]]\nname = "a"\nurl = "file:///x"\nsecret = "x"', "http or https"),
        ('[[webhooks]]\nname = "a"\nurl = "http://127.0.0.1:1"\nsecret = "short"', "`secret` must be"),
        ('[[webhooks]]\nname = "a"\nurl = "http://127.0.0.1:1/\\n"\nsecret = "x"', "http or https"),
        ('[[webhooks]]\nname = "a"\nurl = "http://127.0.0.1:99999"\nsecret = "x"', "http or https"),
        ('[[webhooks]]\nname = "a"\nurl = "http://127.0.0.1:1"\nsecret = "x"\ntypes = ["retired"]', "has 'retired'"),
        ('allowed_hosts = ["https://a.example"]', "no scheme"),
        ('allowed_hosts = ["a.example:8443"]', "no scheme, port"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, words):
    (file := tmp_path / "crowdtally.toml").write_text(text + "\n")
    with pytest.raises(InputError, match=words):
        load_config(file)


def test_a_mistake_in_a_variable_is_named(monkeypatch):
    monkeypatch.setenv("CROWDTALLY_PARTITIONS", "0")
    with pytest.raises(InputError, match="CROWDTALLY_PARTITIONS"):
        load_config(None)
    with pytest.raises(InputError, match="did you mean CROWDTALLY_KAFKA"):
        check_variables({"CROWDTALLY_KAFAK": "x"}, ())
    environment = {"CROWDTALLY_WEATHER": "x", "CROWDTALLY_RAW": "1", "HOME": "/"}
    assert check_variables(environment, ["CROWDTALLY_RAW"]) == ["CROWDTALLY_WEATHER"]


def test_the_variables_that_kubernetes_makes_for_services_are_ignored(monkeypatch):
    links = {}
    for service in ("CROWDTALLY", "CROWDTALLY_REDIS", "CROWDTALLY_METRICS", "CROWDTALLY_KAFKA"):
        links |= dict.fromkeys((f"{service}_PORT", f"{service}_PORT_80_TCP"), "tcp://127.0.0.1:80")
        links |= {f"{service}_{end}": "80" for end in ("SERVICE_HOST", "SERVICE_PORT_HTTP", "PORT_80_TCP_PORT")}
    for name, value in links.items():
        monkeypatch.setenv(name, value)
    assert (check_variables(links, ()), load_config(None).port, load_config(None).metrics_port) == ([], 8000, None)


@pytest.mark.parametrize(
    ("arguments", "variables", "status", "words"),
    [
        (["worker"], {}, 2, "needs --kafka and --redis"),
        (["worker"], {"CROWDTALLY_PROT": "1"}, 2, "CROWDTALLY_PORT"),
        (["serve", "--port", "0", "--data", os.devnull], {}, 2, "data folder"),
        (["worker", "--kafka", f"127.0.0.1:{free_port()}", "--redis", "redis://127.0.0.1:1"], {}, 1, "does not answer"),
    ],
    ids=["role", "variable", "folder", "broker"],
)
def test_a_wrong_start_gets_one_line(arguments, variables, status, words):
    done = subprocess.run(
        [*COMMAND, *arguments], env=os.environ | variables, capture_output=True, text=True, check=False
    )
    assert (done.returncode, len(done.stderr.splitlines()), words in done.stderr) == (status, 1, True), done.stderr


def options_of(command):
    yield from (parameter for parameter in command.params if parameter.param_type_name == "option")
    for subcommand in getattr(command, "commands", {}).values():
        yield from options_of(subcommand)


def test_every_option_has_a_variable():
    options = options_of(typer.main.get_command(app))
    assert {each.opts[0] for each in options if "CROWDTALLY_" not in f"{each.envvar}{each.help}"} == {"--version"}
