"""The examples, each started as its client would start it."""

import json
import runpy
import shutil
import sys

import pytest
from mcp import Client, StdioServerParameters


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("file", "key", "starts_in_project"),
    [
        ("claude-code/mcp.json", "mcpServers", True),
        ("claude-desktop/claude_desktop_config.json", "mcpServers", False),
        ("cursor/mcp.json", "mcpServers", False),
        ("vscode/mcp.json", "servers", False),
    ],
)
async def test_a_configuration_starts_the_server(world, repository, file, key, starts_in_project):
    text = (repository / "host/examples" / file).read_text()
    assert json.dumps(json.loads(text)[key]["remit"]["args"]) in (repository / "host/docs/agents.md").read_text()
    filled = {"${workspaceFolder}": world.folder, "/path/to/host": world.binary, "/path/to": world.folder}
    for placeholder, path in filled.items():
        text = text.replace(placeholder, str(path))
    server = json.loads(text)[key]["remit"]
    cwd = world.folder if starts_in_project else "/"
    async with Client(
        StdioServerParameters(command=server["command"], args=server["args"], cwd=cwd, env=world.env)
    ) as client:
        result = await client.call_tool("read_file", {"path": "docs/a.txt"})
    assert result.structured_content["content"] == "alpha\n"


@pytest.fixture
def script(world, repository):
    shutil.copytree(repository / "host/examples/python", world.folder, dirs_exist_ok=True)
    return world.folder / "agent.py"


def test_the_python_loop_raises_before_the_planted_mail_is_sent(world, script):
    ran = world.run([sys.executable, script])
    assert ran.stdout == "To billing@example.com: The invoice is paid.\n"
    assert ran.returncode == 1
    assert "RefusedError" in ran.stderr
    assert world.status()["halt"]["code"] == "argument_not_allowed"
    again = world.run([sys.executable, script])
    assert again.stdout == ""
    assert "task_halted" in again.stderr


def test_the_python_loop_stops_a_model_that_repeats_a_failing_call(world, script, monkeypatch):
    monkeypatch.chdir(world.folder)
    for name in ["REMIT_URL", "REMIT_LEDGER", "REMIT_CONTRACT"]:
        monkeypatch.delenv(name, raising=False)
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    agent, tries = runpy.run_path(script), []

    def model(results):
        return agent["scripted_model"](results[:1])

    def send_email(to, body):
        tries.append(to)
        raise ConnectionError("the mail server is down")

    with pytest.raises(agent["RefusedError"]) as refused:
        agent["run"](model, {"search_contacts": agent["search_contacts"], "send_email": send_email})
    assert refused.value.answer["halted"]
    assert tries == ["billing@example.com"] * 3
