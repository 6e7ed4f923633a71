import os
import uuid
from dataclasses import dataclass

import pytest
from pydantic import BaseModel, SecretBytes, SecretStr

import stepscope
from stepscope.control.batch import read_trace
from stepscope.events.masking import Secrets, mask_assignments, mask_known
from stepscope.events.snapshot import snapshot
from stepscope.events.values import MASK
from tests.cli.projects import graph_file, write
from tests.events.leaky import Context, leak
from tests.support import cli


@dataclass(slots=True)
class Login:
    user: str
    password: str


class Settings(BaseModel):
    hidden: SecretStr


PLANTS = {
    "SecretStr": lambda secret: {"input": {"holder": Settings(hidden=secret)}},
    "SecretBytes": lambda secret: {"input": {"holder": SecretBytes(secret.encode())}},
    "state key": lambda secret: {"input": {"api_key": secret}},
    "nested key": lambda secret: {"input": {"holder": [{"clientSecret": secret}]}},
    "header": lambda secret: {"input": {"holder": {"Authorization": f"Bearer {secret}"}}},
    "field": lambda secret: {"input": {"holder": Login("ada", secret)}},
    "group": lambda secret: {"input": {"holder": {"credentials": {"value": secret}}}},
    "config": lambda secret: {"configurable": {"github_token": secret}},
    "context": lambda secret: {"context": Context(secret)},
}


@pytest.fixture
def secret():
    return f"k9{uuid.uuid4().hex}"


def trace_text(folder, text, values=True, **plant):
    with stepscope.record(folder / "run.jsonl", values=values):
        leak(text, **plant)
    trace = read_trace(folder / "run.jsonl")
    assert (trace.problems, [run.status for run in trace.runs]) == ([], ["interrupted", "error"])
    return (folder / "run.jsonl").read_text(encoding="utf-8")


def test_ordinary_text_reaches_every_place(tmp_path, secret):
    lines = [line for line in trace_text(tmp_path, secret).splitlines() if secret in line]
    kinds = {line.split('"')[1] for line in lines}
    assert kinds >= {"call", "step", "end", "attempt", "return", "span", "text", "result", "log", "state"}


@pytest.mark.parametrize("plant", PLANTS)
def test_a_secret_in_the_run_is_masked_everywhere(tmp_path, secret, plant):
    assert secret not in trace_text(tmp_path, secret, **PLANTS[plant](secret))


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "PGPASSWORD", "HF_TOKEN", "DB_PASS", "API_KEY_PROD"])
def test_a_variable_is_masked_everywhere(tmp_path, secret, name, monkeypatch):
    monkeypatch.setenv(name, secret)
    assert secret not in trace_text(tmp_path, secret)


@pytest.mark.parametrize("shape", ["a\\b'\"é{}", "-----BEGIN KEY-----\n{}\n-----END KEY-----\n"])
def test_a_secret_that_is_escaped_or_has_lines(tmp_path, secret, shape, monkeypatch):
    monkeypatch.setenv("SIGNING_KEY", shape.format(secret))
    assert secret not in trace_text(tmp_path, shape.format(secret))


@pytest.mark.parametrize("shape", ["postgres://ada:{}@db/shop", "redis://:p@s{}@cache", f"x://a:{'y' * 900}{{}}@db"])
def test_a_password_in_a_url(tmp_path, secret, shape):
    assert secret not in trace_text(tmp_path, shape.format(secret))


def test_no_values_keeps_none(tmp_path, secret):
    text = trace_text(tmp_path, secret, values=False, configurable={"thread_id": secret})
    assert secret not in text
    assert "ConnectionError" in text


def test_secrets_given_on_the_command_line(tmp_path):
    source = """
        import os

        def node(state, config, runtime):
            everything = f"{os.environ['SERVICE_TOKEN']} {runtime.context} {state} {config['configurable']['api_key']}"
            os.write(2, everything.encode() + b"\\n")
            raise ValueError(everything)

        graph = build(node)
    """
    write(tmp_path, {"flow.py": graph_file(source), ".env": "SERVICE_TOKEN=planted-1"})
    done = cli(
        *("report", "flow.py", "--json", "--values", "-o", "run.jsonl", "--env-file", ".env"),
        *("--input", '{"value": {"password": "planted-2"}}', "--context", '{"secret": "planted-3"}'),
        *("--config", '{"configurable": {"api_key": "planted-4"}}'),
        cwd=tmp_path,
    )
    assert (done.returncode, done.stderr.count(MASK)) == (1, 4)
    assert "planted" not in done.stdout + done.stderr + (tmp_path / "run.jsonl").read_text()


def test_ordinary_data_is_left_alone():
    data = {
        "token": 12,
        "tokens": ["a", "b"],
        "max_tokens": 100,
        "token_usage": {"input_tokens": 3},
        "token_count": "12",
        "eos_token": "</s>",
        "next_page_token": "page-0002",
        "author": "Ursula Le Guin",
        "secretary": "Ms Moneypenny",
        "key": "value",
        "keywords": ["password"],
        "has_password": True,
        "password_strength": "weak",
        "api_key": "",
        "api_key_name": "production",
        "access_token_expires_at": "2030-01-01",
    }
    assert snapshot(data) == data
    assert snapshot({"password": 1234}) == {"password": MASK}


def test_words_and_names_near_a_secret_are_not_masked_elsewhere():
    secrets = Secrets()
    secrets.learn("authorization", "approved")
    secrets.learn("token", " Something")
    secrets.learn("credentials", {"username": "alexander9", "type": "service_account", "value": "x7Qp-99zz"})
    secrets.learn("password", "sunshine")
    secrets.read_environment({"PWD": os.getcwd(), "TOKENIZERS_PARALLELISM": "disabled", "SHORT_TOKEN": "abc"})
    secrets.read_environment({"DATABASE_URL": "postgres://postgres:postgres@db", "CACHE": "redis://:x81kdkd92@db"})
    assert sorted(secrets.texts()) == ["sunshine", "x7Qp-99zz", "x81kdkd92"]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("connect(password='a b', user='ada')", f"connect(password='{MASK}', user='ada')"),
        ("connect(password=b'a b')", f"connect(password='{MASK}')"),
        ("{'x-api-key': \"k\"}", f"{{'x-api-key': \"{MASK}\"}}"),
        ("using api_key: sk-1", f"using api_key: {MASK}"),
        ("Authorization: Bearer abc", f"Authorization: {MASK}"),
        ("GET /?token=abc&page=2", f"GET /?token={MASK}&page=2"),
        ("token: hello, max_tokens=5, token=0.5, api_key=None", None),
        ("token = fetch()", None),
        ("http://localhost:8000?mail=ada@example.org and git@host:repo", None),
    ],
)
def test_free_text(text, masked):
    assert mask_known(mask_assignments(text), []) == (masked or text)
