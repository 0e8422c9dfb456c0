//! `scontrol`.

mod cluster;
mod config;
mod jobs;
mod reservation;
mod show;
mod show_job;
mod show_step;
mod update;

use super::args::Args;
use super::{Context, Outcome, Stop, report};
use crate::base::SlurmError;
use crate::config::accounts::abbreviates;
use crate::protocol::{Admin, JobAction, Request};

const OPTIONS: &str = "
-a --all                     hidden partitions too
-M --clusters|cluster=NAME   this cluster's name
-d --details                 a job's CPUs and a node's used GRES too
   --federation              accepted: there is one cluster
-F --future                  nodes in state FUTURE too
-h --help                    print this text
   --hide                    no hidden partitions
   --json[=PARSER]           not emulated
   --local                   accepted: there is one cluster
-o --oneliner                a line for each record
-Q --quiet                   fewer messages
   --sibling                 accepted: there is one cluster
-u --uid=USER                not emulated
   --yaml[=PARSER]           not emulated";

/// Each with the least number of its letters that will do.
const VERBS: [(&str, usize); 22] = [
    ("completing", 2),
    ("create", 2),
    ("delete", 3),
    ("exit", 2),
    ("help", 2),
    ("hold", 4),
    ("holdu", 5),
    ("ping", 3),
    ("quit", 4),
    ("release", 3),
    ("requeue", 3),
    ("requeuehold", 8),
    ("resume", 3),
    ("setdebug", 2),
    ("setdebugflags", 9),
    ("show", 3),
    ("suspend", 2),
    ("uhold", 2),
    ("update", 1),
    ("version", 4),
    ("wait_job", 2),
    ("write", 2),
];

const OTHER_VERBS: &str = "abort cancel_reboot errnumstr fsdampeningfactor getaddrs getent listjobs listpids liststeps \
                           notify pidinfo power reboot reconfigure schedloglevel shutdown takeover token top";

/// The word of `table` that `word` abbreviates.
fn look_up(word: &str, table: &[(&'static str, usize)]) -> Option<&'static str> {
    table
        .iter()
        .find(|(name, least)| abbreviates(word, name, *least))
        .map(|(name, _)| *name)
}

/// Refuses a word of Slurm's by name, and any other with `otherwise`.
fn refuse(word: &str, others: &str, context: &str, otherwise: String) -> Stop {
    match others.split(' ').find(|name| abbreviates(word, name, 3)) {
        Some(name) => Stop::not_emulated("scontrol", &format!("`{context}{name}`")),
        None => otherwise.into(),
    }
}

struct Scontrol<'a> {
    cx: &'a Context,
    args: Args<'a>,
}

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    let scontrol = Scontrol {
        cx,
        args: Args::parse(cx, "scontrol", OPTIONS, words)?,
    };
    scontrol.args.cluster_line()?;
    if !scontrol.args.operands.is_empty() {
        return scontrol.command(&scontrol.args.operands).await;
    }
    let input = cx.host.read_stdin().await.unwrap_or_default();
    let mut status = 0;
    for words in String::from_utf8_lossy(&input)
        .lines()
        .filter_map(shlex::split)
        .filter(|words| !words.is_empty())
    {
        if matches!(look_up(&words[0], &VERBS), Some("exit" | "quit")) {
            break;
        }
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        status = scontrol
            .command(&words)
            .await
            .map_or_else(|stop| report(cx, stop), |()| status);
    }
    if status == 0 {
        Ok(())
    } else {
        Err(Stop::silently(status))
    }
}

impl Scontrol<'_> {
    async fn command(&self, words: &[&str]) -> Outcome {
        let (typed, rest) = (words[0], &words[1..]);
        let verb = look_up(typed, &VERBS)
            .ok_or_else(|| refuse(typed, OTHER_VERBS, "", format!("invalid keyword: {typed}")))?;
        match verb {
            "completing" => self.print(|view| Ok(show_job::completing(view))).await,
            "exit" | "quit" => Ok(()),
            "help" => self.say(&format!(
                "Commands: {}",
                VERBS.map(|(name, _)| name).join(" ")
            )),
            "ping" => self.ping().await,
            "version" => self.say(&format!("slurm {}", self.cx.config().release)),
            "update" | "create" if rest.is_empty() => {
                Err(format!("too few arguments for {typed} keyword").into())
            }
            _ if rest.is_empty() => Err(format!("too few arguments for keyword:{typed}").into()),
            "show" => self.show(rest).await,
            "create" => self.create(rest).await,
            "update" => self.update(rest).await,
            "delete" => self.delete(rest).await,
            "setdebug" => self.set_debug(rest[0]).await,
            "setdebugflags" => self.set_debug_flags(rest).await,
            "wait_job" => self.wait_for_job(rest[0]).await,
            "write" => self.write_script(rest).await,
            "hold" => self.act(rest, JobAction::Hold { as_user: false }).await,
            "holdu" | "uhold" => self.act(rest, JobAction::Hold { as_user: true }).await,
            "release" => self.act(rest, JobAction::Release).await,
            "suspend" => self.act(rest, JobAction::Suspend).await,
            "resume" => self.act(rest, JobAction::Resume).await,
            _ => {
                self.act(
                    rest,
                    JobAction::Requeue {
                        hold: verb == "requeuehold",
                    },
                )
                .await
            }
        }
    }

    fn say(&self, line: &str) -> Outcome {
        self.cx.print(line);
        Ok(())
    }

    async fn ask(&self, admin: Admin) -> Result<(), SlurmError> {
        self.cx
            .ask(Request::Admin(self.cx.user.clone(), Box::new(admin)))
            .await
            .map(drop)
    }

    async fn ping(&self) -> Outcome {
        let is_up = self.cx.inspect(|_| ()).await.is_ok();
        self.cx
            .print(&config::controller_line(self.cx.config(), is_up));
        if is_up {
            Ok(())
        } else {
            Err(Stop::silently(1))
        }
    }
}
