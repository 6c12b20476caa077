use remit_gate::*;

use crate::fixture::load;

/// A contract's second line, the key at fault, and words from the error.
#[rustfmt::skip]
const BAD: &[(&str, &str, &str)] = &[
    ("on_violaton = 'deny'", "on_violaton", "did you mean `on_violation`?"),
    ("on_violation = 'warn'", "on_violation", r#"expected "halt" or "deny", found "warn""#),
    ("task = 'again'", "", "duplicate key"),
    ("calls =", "", "correct the TOML"),
    ("calls = -1", "calls", "a whole number from 0 up"),
    ("calls = [1, '3/week']", "calls[1]", "is not a budget"),
    ("calls = []", "calls", "no budget"),
    ("expires = 2030-01-01", "expires", "an offset"),
    ("approval_timeout = '5'", "approval_timeout", "a number and a unit"),
    ("alert = {}", "alert", "either a webhook or a command"),
    ("alert.command = []", "alert", "either a webhook or a command"),
    ("alert.webhook = 'hooks.test'", "alert.webhook", "start it with https://"),
    ("limits.memory = '1 bucket'", "limits.memory", "is not a size"),
    ("limits.memory = '99999999999TiB'", "limits.memory", "is not a size"),
    ("limits.time = '0s'", "limits.time", "no time"),
    ("limits.time = '9000years'", "limits.time", "up to a year"),
    ("tools.'a b' = {}", "tools.a b", "not a tool's name"),
    ("tools.t.plan = 'required'", "tools.t.plan", "move it to the top"),
    ("tools.t.read = 'docs'", "tools.t.read", r#"read = ["docs", "README.md"]"#),
    ("tools.t.read = ['']", "tools.t.read[0]", "empty"),
    ("tools.t.read = ['~/docs']", "tools.t.read[0]", "not expanded"),
    ("tools.t = { read = ['a'], hide = ['['] }", "tools.t.hide", "write a glob"),
    ("tools.t.hide = ['a']", "tools.t.hide", "no effect"),
    ("tools.t.source = 'https://a.test/t.wasm'", "tools.t.source", "is not a source"),
    ("tools.t.source = 'oci://a.test/t@sha256:abc'", "tools.t.source", "64 hex digits"),
    ("tools.t.sha256 = 'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff'",
        "tools.t.sha256", "0123456789"),
    ("tools.t.env = { 'A=B' = 'c' }", "tools.t.env.A=B", "environment variable"),
    ("tools.t.ok_exit = [256]", "tools.t.ok_exit[0]", "0 to 255"),
    ("tools.jq.ok_exit = [1]", "tools.jq.ok_exit", "no WASI command"),
    ("tools.t.hosts = ['get a.test']", "tools.t.hosts[0]", "in capitals"),
    ("tools.t.hosts = ['CONNECT a.test']", "tools.t.hosts[0]", "cannot be granted"),
    ("tools.t.hosts = ['ftp://a.test']", "tools.t.hosts[0]", "https or http"),
    ("tools.t.hosts = ['a*.test']", "tools.t.hosts[0]", "the host must be"),
    ("tools.t.hosts = ['u@a.test']", "tools.t.hosts[0]", "the host must be"),
    ("tools.t.hosts = ['a.test:0']", "tools.t.hosts[0]", "the port must be"),
    ("tools.t.hosts = ['a.test/a?b']", "tools.t.hosts[0]", "query"),
    ("tools.t.hosts = ['a.test/a**']", "tools.t.hosts[0]", "whole segment"),
    ("tools.t = { hosts = ['*'], networks = ['10.1'] }", "tools.t.networks[0]", "address range"),
    ("tools.t.networks = ['10.0.0.0/8']", "tools.t.networks", "no effect"),
    ("tools.t.secrets = [{ to = 'a.test', env = 'K' }]", "tools.t.secrets[0]", "`header` is missing"),
    ("tools.t.secrets = [{ to = 'a.test', header = 'K' }]", "tools.t.secrets[0]", "either env"),
    ("tools.t.secrets = [{ to = 'a.test', header = 'Host', env = 'K' }]", "tools.t.secrets[0].header", "not a header"),
    ("tools.t.secrets = [{ to = 'GET a.test', header = 'K', env = 'K' }]", "tools.t.secrets[0].to", "a method"),
    ("tools.t = { source = 'external', limits.fuel = 1 }", "tools.t.limits", "no effect"),
    ("tools.t = { source = 'external', read = ['a'] }", "tools.t.read", "arg_types"),
    ("tools.t = { source = 'external', hosts = ['a.test'] }", "tools.t.hosts", "arg_types"),
    ("tools.t.arg_types.a = 'url'", "tools.t.arg_types", "no effect"),
    ("tools.t.expect.misses = 0", "tools.t.expect.misses", "between 1"),
    ("tools.t.expect.output.required = 'id'", "tools.t.expect.output", "JSON Schema"),
    ("tools.t.expect.output.'$ref' = 'other.json'", "tools.t.expect.output", "no other document"),
    ("tools.t.args.a = 'all'", "tools.t.args.a", r#"expected "any" or a table"#),
    ("tools.t.args.a.b = 'any'", "tools.t.args.a.b", "in quotes"),
    ("tools.t.args = { a = 'any', 'a.b' = { is = [1] } }", "tools.t.args.a.b", "no effect"),
    ("tools.t.args.'a[]' = 'any'", "tools.t.args.a[]", "lists need no mark"),
    ("tools.t.args.a.is = [1e30]", "tools.t.args.a.is[0]", "as text"),
    ("tools.t.args.a.range = [2, 1]", "tools.t.args.a.range", "the lower first"),
    ("tools.t.args.a.range = [0, inf]", "", "not finite"),
    ("tools.t.args.a.total = -1", "tools.t.args.a.total", "from 0 up"),
    ("tools.t.args.a.links = ['https://a.test']", "tools.t.args.a.links[0]", "only the name"),
    ("tools.t.args.a.from = ['t..a']", "tools.t.args.a.from[0]", "tool.path"),
    ("tools.t.args.a.from = ['u.id']", "tools.t.args.a.from", "not in the contract"),
    ("tools = { jq = {}, t.args.a.from = ['jq.results'] }", "tools.t.args.a.from", "the agent controls"),
    ("tools = { jq.read = ['a'], t.args.a.from = ['jq.results'] }", "tools.t.args.a.from", "the agent controls"),
    ("tools = { grep.read = ['a'], t.args.a.from = ['grep.match'] }", "tools.t.args.a.from", "did you mean `matches`?"),
    ("tools.grep.args.patern = 'any'", "tools.grep.args.patern", "did you mean `pattern`?"),
];

#[test]
fn each_bad_contract_gets_its_error_with_its_line() {
    for (line, key, words) in BAD {
        let Err(error) = load(&format!("task = 't'\n{line}\n"), Format::Toml) else { panic!("accepted: {line}") };
        let shown = error.to_string();
        assert_eq!(error.key, *key, "{shown}");
        assert!(shown.contains(words) && shown.contains(&format!("\n  2 | {line}\n")), "{line}\n{shown}");
    }
}

#[test]
fn an_error_shows_line_cause_and_fix_as_windows_saves_the_file() {
    let toml = "\u{feff}task = 't'\r\n\r\n[tools.t.args]\r\na = { is = [1] }\r\n'a.b' = { lik = ['*'] }\r\n";
    assert_eq!(
        load(toml, Format::Toml).unwrap_err().to_string(),
        "line 5: tools.t.args.a.b.lik: unknown key `lik`\n  5 | 'a.b' = { lik = ['*'] }\n  fix: did you mean `like`?"
    );
    let json = "\u{feff}{\"$schema\": \"s\", \"task\": \"t\",\r\n\"tools\": {\"t\": {\"read\": [\r\n\"a\",\r\nnull]}}}";
    let shown = load(json, Format::Json).unwrap_err().to_string();
    assert!(shown.starts_with("line 4: tools.t.read[1]: expected text, found null\n  4 | null]}}}\n"), "{shown}");
}

#[test]
fn whole_documents_that_are_no_contract_are_refused() {
    let (large, deep) = (" ".repeat(Contract::MAX_BYTES + 1), "[".repeat(100_000));
    for (text, format, words) in [
        ("", Format::Json, "empty"),
        ("# nothing\n", Format::Toml, "empty"),
        ("[]", Format::Json, "expected a table"),
        ("calls = 1", Format::Toml, "`task` is missing"),
        ("task = '../t'", Format::Toml, "not a task's name"),
        (r#"{"task": "t", "calls": 1, "calls": 9}"#, Format::Json, "duplicate key `calls`"),
        (&large, Format::Toml, "4 MiB"),
        (&deep, Format::Json, "recursion limit"),
        (&format!("a = {deep}"), Format::Toml, "recurs"),
        (&format!("a{} = 1", ".a".repeat(100_000)), Format::Toml, "recurs"),
    ] {
        let shown = Contract::parse(text, format).unwrap_err().to_string();
        assert!(shown.contains(words) && shown.len() < 1000, "{shown}");
    }
}

#[test]
fn the_task_of_a_broken_contract_is_still_known() {
    for (text, format) in [
        ("task = 't'\nunknown = 1", Format::Toml),
        ("task = 't'\n[tools.a\nread = [", Format::Toml),
        (r#"{"tools": {"task": "no"}, "task": "t", "calls": }"#, Format::Json),
    ] {
        assert_eq!(Contract::task_of(text, format).unwrap(), "t");
    }
    assert_eq!(Contract::task_of("task = '../t'\n[", Format::Toml).unwrap_err().key, "task");
    assert!(Contract::task_of("[tools.a]\ntask = 't'", Format::Toml).is_err());
}
