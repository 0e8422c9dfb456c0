//! `scontrol`.

mod job_fields;
mod jobs;
mod page;
mod reservation;
mod show;
mod show_config;
mod show_job;
mod show_licenses;
mod show_node;
mod show_partition;
mod show_reservation;
mod show_step;
mod update;

use itertools::Itertools;

use super::options::{Args, options};
use super::view::{View, print_report};
use super::{Context, Outcome, Stop, report};
use crate::base::{Errno, JobId, SlurmError};
use crate::config::accounts::abbreviates;
use crate::protocol::{Admin, JobAction, Request};
use crate::release::rules;

options! {
    "scontrol";
    All => short('a', "all").does("hidden partitions too"),
    Clusters => short('M', "clusters|cluster").takes("NAME").does("this cluster's name"),
    Details => short('d', "details").does("a job's CPUs and a node's used GRES too"),
    Federation => long("federation").does("accepted: there is one cluster"),
    Future => short('F', "future").does("nodes in state FUTURE too").or_variable("SCONTROL_FUTURE"),
    Help => short('h', "help").prints_help(),
    Hide => long("hide").does("accepted: an administrator sees hidden partitions"),
    Json => long("json").may_take("PARSER").not_emulated(),
    Local => long("local").does("accepted: there is one cluster"),
    OneLiner => short('o', "oneliner").does("a line for each record"),
    Quiet => short('Q', "quiet").does("fewer messages"),
    Sibling => long("sibling").does("accepted: there is one cluster"),
    Uid => short('u', "uid").takes("USER").not_emulated(),
    Yaml => long("yaml").may_take("PARSER").not_emulated(),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Completing,
    Create,
    Delete,
    Exit,
    Help,
    Hold,
    Ping,
    Reconfigure,
    Release,
    Requeue,
    RequeueHold,
    Resume,
    SetDebug,
    SetDebugFlags,
    Show,
    Suspend,
    Top,
    Update,
    UserHold,
    Version,
    WaitJob,
    Write,
}

/// Each name, with the least number of its letters that will do.
const VERBS: &[(&str, usize, Verb)] = &[
    ("completing", 2, Verb::Completing),
    ("create", 2, Verb::Create),
    ("delete", 3, Verb::Delete),
    ("exit", 2, Verb::Exit),
    ("help", 2, Verb::Help),
    ("hold", 4, Verb::Hold),
    ("holdu", 5, Verb::UserHold),
    ("ping", 3, Verb::Ping),
    ("quit", 4, Verb::Exit),
    ("reconfigure", 3, Verb::Reconfigure),
    ("release", 3, Verb::Release),
    ("requeue", 3, Verb::Requeue),
    ("requeuehold", 8, Verb::RequeueHold),
    ("resume", 3, Verb::Resume),
    ("setdebug", 2, Verb::SetDebug),
    ("setdebugflags", 9, Verb::SetDebugFlags),
    ("show", 3, Verb::Show),
    ("suspend", 2, Verb::Suspend),
    ("top", 3, Verb::Top),
    ("uhold", 2, Verb::UserHold),
    ("update", 1, Verb::Update),
    ("version", 4, Verb::Version),
    ("wait_job", 2, Verb::WaitJob),
    ("write", 2, Verb::Write),
];

/// Those that Slurm has too, but that are not emulated.
const OTHER_VERBS: &str = "abort cancel_reboot errnumstr fsdampeningfactor getaddrs getent \
                           listjobs listpids liststeps notify pidinfo power reboot \
                           schedloglevel shutdown takeover token";

/// What the first name of `table` stands for that `word` abbreviates.
fn keyword<T: Copy>(word: &str, table: &[(&str, usize, T)]) -> Option<T> {
    let (.., meaning) = table
        .iter()
        .find(|(name, least, _)| abbreviates(word, name, *least))?;
    Some(*meaning)
}

/// Refuses one of Slurm's `others` as not emulated, with `context` before it, and any other word
/// with the message `otherwise`.
fn refuse(word: &str, others: &str, context: &str, otherwise: String) -> Stop {
    match others.split(' ').find(|name| abbreviates(word, name, 3)) {
        Some(name) => Stop::not_emulated("scontrol", &format!("`{context}{name}`")),
        None => otherwise.into(),
    }
}

struct Scontrol<'a> {
    cx: &'a Context,
    args: Args<'a, Opt>,
}

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    let args = Args::parse(cx, words)?;
    args.cluster_line(Opt::Clusters)?;
    let scontrol = Scontrol { cx, args };
    if scontrol.args.operands.is_empty() {
        scontrol.read_commands().await
    } else {
        scontrol.command(&scontrol.args.operands).await
    }
}

impl Scontrol<'_> {
    /// Runs each line of standard input. The exit status is that of the last that fails.
    async fn read_commands(&self) -> Outcome {
        let input = self.cx.host.read_stdin().await.unwrap_or_default();
        let mut status = 0;
        for words in String::from_utf8_lossy(&input)
            .lines()
            .filter_map(shlex::split)
        {
            let Some(first) = words.first() else { continue };
            if keyword(first, VERBS) == Some(Verb::Exit) {
                break;
            }
            let words = words.iter().map(String::as_str).collect_vec();
            if let Err(stop) = self.command(&words).await {
                status = report(self.cx, stop);
            }
        }
        if status == 0 {
            Ok(())
        } else {
            Err(Stop::silently(status))
        }
    }

    async fn command(&self, words: &[&str]) -> Outcome {
        let (typed, rest) = (words[0], &words[1..]);
        let Some(verb) = keyword(typed, VERBS) else {
            return Err(refuse(
                typed,
                OTHER_VERBS,
                "",
                format!("invalid keyword: {typed}"),
            ));
        };
        match verb {
            Verb::Completing => self.print(|view| Ok(show_job::completing(view))).await,
            Verb::Exit => Ok(()),
            Verb::Help => {
                let names = VERBS.iter().map(|(name, ..)| name).join(" ");
                self.say(&format!("Commands: {names}"))
            }
            Verb::Reconfigure => self.reconfigure().await,
            Verb::Ping => self.ping().await,
            Verb::Version => self.say(&format!("slurm {}", self.cx.config().release)),
            Verb::Update | Verb::Create if rest.is_empty() => {
                Err(format!("too few arguments for {typed} keyword").into())
            }
            _ if rest.is_empty() => Err(format!("too few arguments for keyword:{typed}").into()),
            Verb::Top => self.move_to_top(rest[0]).await,
            Verb::Show => self.show(rest).await,
            Verb::Create => self.create(rest).await,
            Verb::Update => self.update(rest).await,
            Verb::Delete => self.delete(rest).await,
            Verb::SetDebug => self.set_debug(rest[0]).await,
            Verb::SetDebugFlags => self.set_debug_flags(rest).await,
            Verb::WaitJob => self.wait_for_job(rest[0]).await,
            Verb::Write => self.write_script(rest).await,
            Verb::Hold => self.act(rest, JobAction::Hold).await,
            Verb::UserHold => self.act(rest, JobAction::UserHold).await,
            Verb::Release => self.act(rest, JobAction::Release).await,
            Verb::Suspend => self.act(rest, JobAction::Suspend).await,
            Verb::Resume => self.act(rest, JobAction::Resume).await,
            Verb::Requeue => self.act(rest, JobAction::Requeue).await,
            Verb::RequeueHold => self.act(rest, JobAction::RequeueHold).await,
        }
    }

    async fn print(&self, report: impl FnOnce(&View) -> Outcome<String>) -> Outcome {
        print_report(self.cx, "slurm_load_jobs error", |view| report(&view)).await
    }

    /// As `scontrol` reports the failure of one of Slurm's functions.
    fn failure(&self, function: &str, error: &SlurmError) -> Stop {
        let space = if self.cx.link.has(rules::SCONTROL_ERRORS_REWORDED) {
            ""
        } else {
            " "
        };
        format!("{function} error:{space}{error}").into()
    }

    async fn reconfigure(&self) -> Outcome {
        if self
            .cx
            .config()
            .sources
            .iter()
            .any(|file| self.cx.host.has_changed(file))
        {
            return Err(self
                .args
                .not_emulated("`reconfigure` from files that have changed"));
        }
        self.ask(Admin::Reconfigure)
            .await
            .map_err(|error| self.failure("slurm_reconfigure", &error))
    }

    async fn move_to_top(&self, list: &str) -> Outcome {
        let failure = |error: SlurmError| format!("{error} for job {list}").into();
        let ids: Option<_> = list
            .split(',')
            .map(|id| id.parse().ok().map(JobId))
            .collect();
        let ids = ids.ok_or_else(|| failure(Errno::InvalidJobId.into()))?;
        self.ask(Admin::Top(ids)).await.map_err(failure)
    }

    fn say(&self, line: &str) -> Outcome {
        self.cx.print(line);
        Ok(())
    }

    async fn ask(&self, admin: Admin) -> Result<(), SlurmError> {
        let request = Request::Admin(self.cx.user.clone(), Box::new(admin));
        self.cx.ask(request).await.map(drop)
    }

    async fn ping(&self) -> Outcome {
        let controller = show_config::controller(self.cx.config());
        if self.cx.inspect(|_| ()).await.is_ok() {
            return self.say(&format!("{controller} is UP"));
        }
        self.cx.print(&format!("{controller} is DOWN"));
        Err(Stop::silently(1))
    }
}
