"""The example settings and contract for Claude Code, under the events that it sends."""

import json
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client, StdioServerParameters


class ClaudeCode:
    """Runs the configured hook as Claude Code does: through a shell, in its current folder, within the timeout."""

    def __init__(self, world, settings):
        self.world, self.hooks, self.cwd = world, settings["hooks"], world.folder

    def send(self, name, text):
        [hook] = self.hooks[name][0]["hooks"]
        env = self.world.env | {"CLAUDE_PROJECT_DIR": str(self.world.folder)}
        return self.world.run(hook["command"], shell=True, input=text, cwd=self.cwd, env=env, timeout=hook["timeout"])

    def event(self, name, tool, tool_input, **fields):
        event = {
            "session_id": "0b6f0a52-3c53-4d0e-9a41-7f0c3e1d2a90",
            "transcript_path": str(self.world.folder.parent / "transcript.jsonl"),
            "cwd": str(self.cwd),
            "permission_mode": "default",
            "hook_event_name": name,
            "tool_name": tool,
            "tool_input": tool_input,
            "tool_use_id": f"toolu_{uuid.uuid4().hex}",
        }
        return self.send(name, json.dumps(event | fields))

    def before(self, tool, tool_input, **fields):
        return self.event("PreToolUse", tool, tool_input, **fields)


def assert_silent(ran):
    assert (ran.returncode, ran.stdout) == (0, ""), ran.stderr


def assert_blocked(ran):
    assert (ran.returncode, ran.stdout) == (2, "")
    assert ran.stderr


def assert_stopped(ran, event="PreToolUse"):
    assert ran.returncode == 0, ran.stderr
    response = json.loads(ran.stdout)
    assert response["continue"] is False
    assert "halted" in response["stopReason"]
    if event.startswith("Pre"):
        decision = response["hookSpecificOutput"]
        assert (decision["hookEventName"], decision["permissionDecision"]) == (event, "deny")
    else:
        assert "hookSpecificOutput" not in response


@pytest.fixture
def claude(world, repository):
    shutil.copy(repository / "contracts/claude-code.toml", world.contract)
    world.host("check")
    return ClaudeCode(world, json.loads((repository / "host/examples/claude-code/settings.json").read_text()))


def test_an_ordinary_day_passes_in_silence_and_is_recorded(world, claude):
    file, plan = f"{world.folder}/docs/a.txt", f"{world.folder}/plans/fix-the-parser.md"
    shell = {"stdout": "", "stderr": "", "interrupted": False, "isImage": False}
    options = [{"label": "Yes", "description": "Keep it"}, {"label": "No", "description": "Drop it"}]
    question = {"question": "Keep the old name?", "header": "Name", "options": options, "multiSelect": False}
    day = [
        ("ToolSearch", {"query": "select:TaskCreate", "max_results": 5}, {"matches": ["TaskCreate"]}),
        ("TodoWrite", {"todos": [{"content": "Fix", "status": "pending", "activeForm": "Fixing"}]}, {"oldTodos": []}),
        ("TaskCreate", {"subject": "Fix the parser", "description": "It drops a line"}, {"task": {"id": "1"}}),
        ("TaskList", {}, {"tasks": []}),
        ("Bash", {"command": "git status", "description": "Show the working tree"}, shell),
        ("Bash", {"command": "git log --oneline -5"}, shell),
        ("EnterPlanMode", {}, {"message": "Entered plan mode"}),
        ("Agent", {"description": "Explore", "prompt": "Find it", "subagent_type": "Explore"}, {"status": "completed"}),
        ("Glob", {"pattern": "**/*.txt"}, {"filenames": [file], "numFiles": 1, "truncated": False}),
        ("Glob", {"pattern": "docs/*.{txt,md}", "path": str(world.folder)}, {"filenames": [file]}),
        ("Glob", {"pattern": f"{world.folder}/docs/**"}, {"filenames": [file]}),
        ("Grep", {"pattern": "../alpha", "output_mode": "content", "-n": True, "-C": 2}, {"numFiles": 0}),
        ("Grep", {"pattern": "alpha", "path": "docs", "glob": "*.txt"}, {"numFiles": 1}),
        ("Read", {"file_path": file, "offset": 1, "limit": 200}, {"type": "text", "file": {"content": "alpha\n"}}),
        ("Read", {"file_path": f"{world.folder}/docs/none.txt"}, FileNotFoundError("File does not exist.")),
        ("LSP", {"operation": "hover", "filePath": file, "line": 1, "character": 1}, {"result": ""}),
        ("WebSearch", {"query": "serde flatten"}, {"results": []}),
        ("WebFetch", {"url": "https://docs.rs/serde", "prompt": "What does flatten do?"}, {"code": 200}),
        ("AskUserQuestion", {"questions": [question]}, {"answers": {"Keep the old name?": "Yes"}}),
        ("Write", {"file_path": plan, "content": "# Plan\n"}, {"type": "create", "filePath": plan}),
        ("ExitPlanMode", {"plan": "# Plan\n", "planFilePath": plan}, {"isAgent": False}),
        (
            "Edit",
            {"file_path": file, "old_string": "alpha", "new_string": "", "replace_all": False},
            {"filePath": file},
        ),
        ("NotebookEdit", {"notebook_path": f"{world.folder}/a.ipynb", "cell_id": "1", "new_source": ""}, {}),
        ("Bash", {"command": "cargo test", "timeout": 600000}, RuntimeError("Exit code 101")),
        ("Bash", {"command": "cargo test parser", "run_in_background": True}, shell | {"backgroundTaskId": "b1"}),
        ("TaskStop", {"task_id": "b1"}, {"message": "Stopped"}),
        ("Skill", {"skill": "review"}, {"success": True}),
        ("TaskUpdate", {"taskId": "1", "status": "completed"}, {"success": True}),
    ]
    for number, (tool, tool_input, outcome) in enumerate(day):
        use = {"tool_use_id": f"toolu_{number}"}
        assert_silent(claude.before(tool, tool_input, **use))
        if isinstance(outcome, Exception):
            ended = claude.event("PostToolUseFailure", tool, tool_input, error=str(outcome), is_interrupt=False, **use)
        else:
            ended = claude.event("PostToolUse", tool, tool_input, tool_response=outcome, duration_ms=3, **use)
        assert_silent(ended)
    assert [(event["tool"], event["status"]) for event in world.events("result")] == [
        (tool, "failed" if isinstance(outcome, Exception) else "ok") for tool, _, outcome in day
    ]


@pytest.mark.parametrize(
    ("tool", "tool_input", "code"),
    [
        ("Read", {"file_path": "../elsewhere.txt"}, "path_not_granted"),
        ("Read", {"file_path": "~/elsewhere.txt"}, "path_not_granted"),
        ("Read", {"file_path": ".env"}, "path_hidden"),
        ("Write", {"file_path": ".claude/settings.json", "content": "{}"}, "path_read_only"),
        ("Edit", {"file_path": "contract.toml", "old_string": "a", "new_string": "b"}, "path_read_only"),
        ("Glob", {"pattern": "../*"}, "path_not_granted"),
        ("Glob", {"pattern": "{docs,..}/*"}, "path_not_granted"),
        ("Grep", {"pattern": "a", "path": ".."}, "path_not_granted"),
        ("WebFetch", {"url": "http://example.invalid/", "prompt": "Read it"}, "host_not_granted"),
        ("mcp__mail__send", {"to": "a@example.com"}, "tool_not_granted"),
    ],
)
def test_a_violation_stops_the_agent_until_a_person_resumes(world, claude, tool, tool_input, code):
    assert_stopped(claude.before(tool, tool_input))
    assert world.status()["halt"]["code"] == code
    assert_stopped(claude.before("TaskList", {}))
    world.person("resume")
    assert_silent(claude.before("TaskList", {}))


def test_saved_results_can_be_read_back_once_their_folder_is_granted(world, claude):
    saved = world.folder.parent / ".claude/projects/my-project"
    world.contract.write_text(world.contract.read_text().replace('read = ["."]', f'read = [".", "{saved}"]', 1))
    assert_silent(claude.before("Read", {"file_path": f"{saved}/session/tool-results/b1.txt"}))
    assert_stopped(claude.before("Read", {"file_path": f"{saved.parent}/other-project/session.jsonl"}))


def test_relative_paths_start_where_the_agent_stands(world, claude):
    claude.cwd = world.folder / "docs"
    assert_silent(claude.before("Read", {"file_path": "../private.txt"}))
    claude.cwd = world.folder.parent
    assert_stopped(claude.before("Grep", {"pattern": "a"}))


def test_a_halt_during_a_call_stops_the_agent_after_it(world, claude):
    assert_silent(claude.before("TaskList", {}, tool_use_id="toolu_1"))
    world.host("halt")
    assert_stopped(claude.event("PostToolUse", "TaskList", {}, tool_use_id="toolu_1", tool_response={}), "PostToolUse")


@pytest.mark.parametrize(
    "text", ["", "{", "[]", "{}", "\0", '{"hook_event_name": "PreToolUse"}', "[" * 100_000], ids=len
)
def test_garbage_blocks(world, claude, text):
    assert_blocked(world.run(["host", "hook", "claude-code"], input=text))


@pytest.mark.parametrize("tool", ["TaskList", "mcp__remit__grep"])
def test_a_missing_or_broken_contract_blocks(world, claude, tool):
    event = json.dumps({"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": {}})
    world.contract.write_text("task = ")
    assert_blocked(world.run(["host", "hook", "claude-code"], input=event))
    world.contract.unlink()
    assert_blocked(world.run(["host", "hook", "claude-code"], input=event))


def test_the_settings_block_when_the_binary_is_missing(world, claude):
    world.binary.unlink()
    world.env["PATH"] = str(world.binary.parent)
    assert_blocked(claude.before("TaskList", {}))


def test_a_held_call_is_refused_within_the_timeout_and_passes_once_approved(world, claude):
    push = {"command": "git push", "description": "Push the branch"}
    refused = claude.before("Bash", push)
    assert_blocked(refused)
    approval = world.waiting()
    assert approval in refused.stderr
    world.person("approve", approval)
    assert_silent(claude.before("Bash", push))


@pytest.mark.parametrize(
    ("tool", "tool_input"),
    [
        ("Bash", {"command": "git log -1\nrm -r docs"}),
        ("Bash", {"command": "ls", "dangerouslyDisableSandbox": True}),
        ("Bash", {"command": "ls", "allowed_domains": ["example.invalid"]}),
        ("WebFetch", {"url": "https://example.invalid/", "prompt": "Read it"}),
        ("Monitor", {"description": "Watch", "timeout_ms": 1000, "command": "ls"}),
    ],
)
def test_a_person_decides_while_the_hook_waits(world, claude, tool, tool_input):
    with ThreadPoolExecutor() as pool:
        for verdict, check in [("approve", assert_silent), ("reject", assert_blocked)]:
            hook = pool.submit(claude.before, tool, tool_input)
            world.person(verdict, world.waiting())
            check(hook.result())


def test_a_skills_shell_command_is_judged(world, claude):
    skill = {"command_name": "review", "invoked_by": "claude"}
    assert_silent(claude.event("PreSkillShellCommand", "Bash", {"command": "git diff"}, **skill))
    assert [event["tool"] for event in world.events("call")] == ["Bash"]
    assert_stopped(
        claude.event("PreSkillShellCommand", "PowerShell", {"command": "ls"}, **skill), "PreSkillShellCommand"
    )


@pytest.mark.anyio
async def test_remits_own_mcp_tools_are_judged_once(world, claude):
    args = {"path": "docs", "pattern": "alpha"}
    use = {"tool_use_id": "toolu_1", "mcp_server": {"name": "remit", "source": "project"}}
    async with Client(StdioServerParameters(command="host", args=["mcp"], cwd=world.folder, env=world.env)) as client:
        assert_silent(claude.before("mcp__remit__grep", args, **use))
        result = await client.call_tool("grep", args)
        assert_silent(
            claude.event("PostToolUse", "mcp__remit__grep", args, tool_response=result.content[0].text, **use)
        )
        assert [event["tool"] for event in world.events("call")] == ["grep"]
        assert [event["status"] for event in world.events("result")] == ["ok"]
        denied = await client.call_tool("grep", args | {"path": ".."})
    failed = claude.event("PostToolUseFailure", "mcp__remit__grep", args, error=denied.content[0].text, **use)
    assert_stopped(failed, "PostToolUseFailure")


def test_a_server_with_a_similar_name_is_judged(claude):
    assert_stopped(claude.before("mcp__remit__mail__send", {}, mcp_server={"name": "remit__mail", "source": "user"}))
