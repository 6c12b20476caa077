//! A `host` that runs beside the test, and ends with it.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStderr, ChildStdout, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::Ran;

pub struct Process {
    pub child: Child,
    stdout: BufReader<ChildStdout>,
    stderr: BufReader<ChildStderr>,
}

impl Process {
    pub fn spawn(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        Self { child, stdout: BufReader::new(stdout), stderr: BufReader::new(stderr) }
    }

    pub fn send(&mut self, line: impl std::fmt::Display) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line:?}"))
    }

    #[track_caller]
    pub fn ask(&mut self, line: impl std::fmt::Display) -> Value {
        self.send(line);
        self.receive()
    }

    /// For `host gate`: asks about a call.
    pub fn judge(&mut self, tool: &str, args: Value) -> Value {
        self.ask(json!({"tool": tool, "args": args}))
    }

    /// For `host gate`: asks about a call and, if it is allowed, reports `output`. Gives the last answer.
    pub fn perform(&mut self, tool: &str, args: Value, output: Value) -> Value {
        let answer = self.judge(tool, args);
        if answer["status"] == "allowed" { self.ask(json!({"call": answer["call"], "output": output})) } else { answer }
    }

    /// Reads stderr up to a line that holds `words`, and gives the rest of that line.
    #[track_caller]
    pub fn says(&mut self, words: &str) -> String {
        let mut said = String::new();
        while self.stderr.read_line(&mut said).unwrap() > 0 {
            if let Some((_, rest)) = said.split_once(words) {
                return rest.trim().into();
            }
        }
        panic!("it never said {words:?}, only {said:?}")
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn kill(mut self) -> Ran {
        self.child.kill().unwrap();
        self.finish()
    }

    pub fn finish(mut self) -> Ran {
        drop(self.child.stdin.take());
        let (mut stdout, mut stderr) = (String::new(), String::new());
        self.stdout.read_to_string(&mut stdout).and_then(|_| self.stderr.read_to_string(&mut stderr)).unwrap();
        Ran { code: self.child.wait().unwrap().code().unwrap_or(-1), stdout, stderr }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
