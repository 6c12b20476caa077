//! `host start`: begins a run, and supervises the agent that it launches.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use remit_sandbox::LockFile;
use rustix::process::{Pid, Signal, getpgrp, kill_process_group};
use rustix::termios::{tcgetpgrp, tcsetpgrp};

use super::terminal::confirm;
use super::{Target, say, signals};
use crate::api::agent::Halted;
use crate::api::operator::{self, End, GetStatus, Mint, Revoke};
use crate::client::Client;
use crate::{Failure, Origin, Status, home};

/// Set for a launched agent, which must not begin runs and so refill its own budgets.
const LAUNCHED: &str = "REMIT_LAUNCHED";
const PULSE: Duration = Duration::from_millis(50);
/// Between asking the agent to end and ending it.
const GRACE: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(super) struct Start {
    /// Begin a new run even though the last one's agent crashed; asks a person
    #[arg(long)]
    fresh: bool,
    /// The agent
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Start {
    pub async fn run(self, target: &Target) -> Result<u8, Failure> {
        let inside = || {
            Failure::invalid(
                "inside_an_agent",
                "an agent of this task is running, and its run is not over; ask a person",
            )
        };
        if home::variable(LAUNCHED).is_some() {
            return Err(inside());
        }
        let client = target.operator()?;
        // An agent can clear its environment, but cannot take this from its supervisor.
        let turn = match &client {
            Client::Local(scope) => Some(LockFile::open(&scope.host().home.join("processes.lock"))?),
            Client::Remote(_) => None,
        };
        let task = client.send(GetStatus {}).await?.status.task;
        let before = client.send(Halted {}).await?;
        if !before.halted && turn.as_ref().map(|turn| turn.claim(&format!("agent {task}"))).transpose()? == Some(false)
        {
            return Err(inside());
        }
        if self.fresh
            && !confirm(&client, [], &format!("Begin a new run of {task}, with its budgets for a run refilled?"))?
        {
            return Ok(1);
        }
        let started = client.send(operator::Start { launched: !self.command.is_empty(), fresh: self.fresh }).await?;
        say(&format!(
            "{} {} of the task {task}",
            if started.continued { "continuing the unfinished run" } else { "began run" },
            started.run
        ));
        let Some((program, args)) = self.command.split_first() else { return Ok(0) };

        let mut agent = tokio::process::Command::new(program);
        agent.args(args).env(LAUNCHED, &task).process_group(0);
        let minted = match (&client, Origin::find(target.contract()?)) {
            (Client::Local(scope), Origin::File(contract)) => {
                agent.env("REMIT_CONTRACT", std::path::absolute(contract)?).env("REMIT_HOME", &scope.host().home);
                None
            }
            // The agent must never see the operator's token.
            _ => Some(client.send(Mint { operator: false, name: Some(format!("agent of {}", started.run)) }).await?),
        };
        agent.envs(minted.iter().map(|minted| ("REMIT_TOKEN", &minted.token)));
        let ended = supervise(&client, agent, before.halts).await;
        if let Some(minted) = minted {
            client.send(Revoke { id: minted.id }).await?;
        }
        // This also repairs the files of calls that were killed, and sends the alerts that they did not.
        let halt = client.send(GetStatus {}).await?.status.halt;
        match (ended?, halt) {
            (Some(0), None) => client.send(End { run: started.run }).await.map(|_| 0),
            (Some(code), None) => Ok(code),
            (_, halt) => {
                say(&format!(
                    "the task was halted{}",
                    halt.map_or(String::new(), |halt| format!(": {}", halt.cause.message))
                ));
                Ok(Status::Halted.exit_code())
            }
        }
    }
}

/// Gives the agent's exit code, or `None` if a halt came.
async fn supervise(client: &Client, mut agent: tokio::process::Command, halts: u64) -> Result<Option<u8>, Failure> {
    let mut signals = signals::listen()?;
    let program = agent.as_std().get_program().to_string_lossy().into_owned();
    let mut child =
        agent.spawn().map_err(|error| Failure::invalid("usage", format!("cannot run {program}: {error}")))?;
    let group = child
        .id()
        .and_then(|id| Pid::from_raw(id as i32))
        .ok_or_else(|| Failure::error("system", "the agent has no process"))?;
    let _foreground = Foreground::give_to(group);
    // While the ledger is out of reach no call runs, so the agent may live.
    let is_halted = async || client.send(Halted {}).await.is_ok_and(|now| now.halts != halts);
    let mut pulse = tokio::time::interval(PULSE);
    let exited = loop {
        tokio::select! {
            exited = child.wait() => break Some(exited?),
            signal = signals.wait() => drop(kill_process_group(group, signal)),
            _ = pulse.tick() => if is_halted().await { break None },
        }
    };
    if let Some(exited) = exited
        && !is_halted().await
    {
        return Ok(Some(exited.code().or(exited.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8));
    }
    let _ = kill_process_group(group, Signal::TERM);
    let _ = tokio::time::timeout(GRACE, child.wait()).await;
    let _ = kill_process_group(group, Signal::KILL);
    // In case it has left its group.
    let _ = child.kill().await;
    Ok(None)
}

/// Lends the terminal to the agent's process group, which could not read from it otherwise.
struct Foreground;

impl Foreground {
    fn give_to(group: Pid) -> Option<Self> {
        if !io::stdin().is_terminal() || tcgetpgrp(io::stdin()) != Ok(getpgrp()) {
            return None;
        }
        // SAFETY: ignoring a signal installs no handler. This one would stop us when we take the terminal back.
        unsafe { libc::signal(libc::SIGTTOU, libc::SIG_IGN) };
        tcsetpgrp(io::stdin(), group).ok()?;
        // It may already have been stopped for reading too early.
        let _ = kill_process_group(group, Signal::CONT);
        Some(Self)
    }
}

impl Drop for Foreground {
    fn drop(&mut self) {
        let _ = tcsetpgrp(io::stdin(), getpgrp());
    }
}
