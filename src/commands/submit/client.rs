//! What `sbatch`, `srun` and `salloc` have in common: their messages, and the way to the controller.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use futures_lite::FutureExt;

use super::files::absolute;
use crate::base::{Env, Errno, Signal, SlurmError};
use crate::commands::Context;
use crate::engine::{Link, Port};
use crate::protocol::event::Event;
use crate::protocol::{ClientMessage, Message, Reply, Request, Submission};
use crate::records::JobSpec;
use crate::release::rules;
use crate::request::{self, Command, ErrorKind, Inquiry, Options, ParseError};

/// `--immediate` with no value, which does not wait at all.
pub(super) const AT_ONCE: Duration = Duration::from_secs(1);

/// An error is the status with which the command ends, having said why.
pub(super) type OrStatus<T> = Result<T, u8>;

#[derive(Clone, Copy)]
pub(super) struct Client<'a> {
    pub cx: &'a Context,
    command: Command,
    args: &'a [String],
    quiet: bool,
}

/// What ends a command's wait.
pub(super) enum Wakeup {
    Message(ClientMessage),
    Signal(Signal),
    Timeout,
}

impl<'a> Client<'a> {
    pub fn new(cx: &'a Context, command: Command, args: &'a [String]) -> Self {
        Self {
            cx,
            command,
            args,
            quiet: false,
        }
    }

    fn say(&self, text: impl Display) {
        self.cx.error(&format!("{}: {text}", self.command.name()));
    }

    /// A line that `-Q` hides.
    pub fn info(&self, text: impl Display) {
        if !self.quiet {
            self.say(text);
        }
    }

    pub fn error(&self, text: impl Display) {
        self.say(format_args!("error: {text}"));
    }

    pub fn fail(&self, text: impl Display) -> u8 {
        self.error(text);
        1
    }

    pub fn details(&self, error: &SlurmError) {
        for detail in &error.details {
            self.error(detail);
        }
    }

    /// An error that is its own whole message.
    pub fn fail_with(&self, error: &SlurmError) -> u8 {
        self.details(error);
        self.fail(&error.reason)
    }

    pub fn refused(&self, what: impl Display, error: &SlurmError) -> u8 {
        self.details(error);
        self.fail(format_args!("{what}: {}", error.reason))
    }

    /// Reports options that cannot be read, and answers `--help` and its like.
    pub fn screen(&self, parsed: Result<Options, ParseError>) -> OrStatus<Options> {
        let options = parsed.map_err(|error| self.report(&error))?;
        let config = self.cx.config();
        match options.inquiry {
            None => return Ok(options),
            Some(Inquiry::Version) => self.cx.print(&format!("slurm {}", config.release)),
            Some(Inquiry::Help | Inquiry::Usage) => {
                self.cx.print(&request::help(self.command, config))
            }
        }
        Err(0)
    }

    fn report(&self, error: &ParseError) -> u8 {
        for line in &error.lines {
            self.say(line);
        }
        match &error.kind {
            ErrorKind::Invalid => {}
            ErrorKind::Unreadable { unknown_option } => {
                self.suggest_help(unknown_option.as_deref())
            }
            ErrorKind::NotEmulated(doubt) => self.cx.link.emit(Event::Doubt(doubt.clone())),
        }
        error.status
    }

    fn suggest_help(&self, unknown_option: Option<&str>) {
        let command = self.command.name();
        self.cx
            .error(&format!("Try \"{command} --help\" for more information"));
        // This is dryrack's own advice, so it stays out of the command's output.
        if let Some(name) = unknown_option {
            let release = self.cx.config().release;
            self.cx.link.emit(Event::Warning(format!(
                "{command} has no option --{name} in Slurm {release}. If a plugin of your site adds it, declare it \
                 with `--plugin-option {name}`, or as a line of plugin-options.txt in the cluster's folder"
            )));
        }
    }

    /// Takes the final options: gives their warnings, and checks what the parser cannot.
    pub fn accept(&mut self, parsed: Result<Options, ParseError>) -> OrStatus<Options> {
        let options = self.screen(parsed)?;
        self.quiet = options.quiet;
        // The user of a live cluster sees only what the command prints.
        for what in &options.ignored {
            self.say(format_args!(
                "warning: {what} is not emulated by dryrack, and is ignored"
            ));
        }
        for doubt in options.doubts() {
            self.cx.link.emit(Event::Doubt(doubt));
        }
        for notice in &options.notices {
            self.say(notice);
        }
        for name in &options.without_effect {
            self.cx.link.emit(Event::Warning(format!(
                "--{name} is not emulated, and has no effect"
            )));
        }
        self.check_dates(&options)?;
        self.check_clusters(&options)?;
        Ok(options)
    }

    fn check_dates(&self, options: &Options) -> OrStatus<()> {
        let read = |name: &str, text: &Option<String>| {
            let Some(text) = text else { return Ok(None) };
            let time = self.cx.link.calendar().parse_next(text, self.cx.link.now());
            time.map(Some).ok_or_else(|| {
                self.cx
                    .error(&format!("Invalid time specification (pos=0): {text}"));
                self.report(&ParseError::bad_specification(name))
            })
        };
        match (
            read("begin", &options.begin)?,
            read("deadline", &options.deadline)?,
        ) {
            (Some(begin), Some(deadline)) if deadline < begin => {
                Err(self.fail("Incompatible begin and deadline time specification"))
            }
            _ => Ok(()),
        }
    }

    fn check_clusters(&self, options: &Options) -> OrStatus<()> {
        let Some(list) = &options.clusters else {
            return Ok(());
        };
        let own = &self.cx.config().settings.cluster_name;
        let is_own =
            |name: &str| name.eq_ignore_ascii_case(own) || name.eq_ignore_ascii_case("all");
        for name in list.split(',').filter(|name| !is_own(name)) {
            self.error(format_args!("No cluster '{name}' known by database."));
        }
        if list.split(',').any(is_own) {
            return Ok(());
        }
        Err(self.fail(format_args!(
            "'{list}' can't be reached now, or it is an invalid entry for --cluster.  Use 'sacctmgr list clusters' to \
             see available clusters."
        )))
    }

    pub fn submit_line(&self) -> String {
        itertools::join(
            [self.command.name()]
                .into_iter()
                .chain(self.args.iter().map(String::as_str)),
            " ",
        )
    }

    /// Where the job or step starts.
    pub fn directory(&self, options: &Options) -> String {
        options.chdir.as_ref().map_or_else(
            || self.cx.cwd.clone(),
            |folder| absolute(&self.cx.cwd, folder),
        )
    }

    /// A job with no script, named `name` unless the options name it.
    pub fn job_spec(&self, options: Options, name: &str, env: Env) -> JobSpec {
        JobSpec {
            name: options.name.clone().unwrap_or_else(|| name.into()),
            user: self.cx.user.clone(),
            env,
            cwd: self.directory(&options),
            submit_host: self.cx.hostname.clone(),
            submit_pid: self.cx.pid,
            submit_line: self.submit_line(),
            options,
            ..JobSpec::default()
        }
    }

    /// `--test-only`.
    pub async fn test(&self, spec: JobSpec) -> u8 {
        match self.cx.ask(submission(Arc::new(spec))).await {
            Ok(Reply::WouldStart {
                job,
                time,
                cpus,
                nodes,
                partition,
            }) => {
                let date = self.cx.link.calendar().date(time);
                let nodes = self.cx.config().hostlist(&nodes);
                let stray = if self.cx.link.has(rules::TEST_ONLY_STRAY_WORD) {
                    " a"
                } else {
                    ""
                };
                self.info(format_args!(
                    "Job {job} to start at {date}{stray} using {cpus} processors on nodes {nodes} in partition {partition}"
                ));
                0
            }
            Ok(_) => 0,
            Err(error) => {
                let unsatisfiable = error.is(Errno::RequestedNodeConfigUnavailable);
                if !unsatisfiable {
                    self.details(&error);
                }
                self.cx
                    .error(&format!("allocation failure: {}", error.reason));
                1
            }
        }
    }

    /// Waits for a message, a signal or the timer, in that order of precedence.
    pub async fn listen(&self, port: &Port, timer: Option<impl Future<Output = ()>>) -> Wakeup {
        let timeout = async {
            match timer {
                Some(timer) => timer.await,
                None => std::future::pending().await,
            }
            Wakeup::Timeout
        };
        let signal = async { Wakeup::Signal(self.cx.host.next_signal().await) };
        async { Wakeup::Message(port.receive().await) }
            .or(signal)
            .or(timeout)
            .await
    }
}

pub(super) fn submission(spec: Arc<JobSpec>) -> Request {
    Request::Submit(Box::new(Submission {
        spec,
        work: None,
        time_limit: None,
    }))
}

/// A message that is sent if the command's process is killed, so that nothing is left waiting for it.
pub(super) struct SendOnKill<'a> {
    link: &'a Link,
    message: Option<Message>,
}

impl<'a> SendOnKill<'a> {
    pub fn new(link: &'a Link, message: Message) -> Self {
        Self {
            link,
            message: Some(message),
        }
    }

    pub fn cancel(&mut self) {
        self.message = None;
    }

    pub fn send_now(&mut self) {
        if let Some(message) = self.message.take() {
            self.link.send(message);
        }
    }
}

/// It goes by a timer, so that it follows the end of the job if that is what killed the process.
impl Drop for SendOnKill<'_> {
    fn drop(&mut self) {
        if let Some(message) = self.message.take() {
            self.link.send_at(self.link.now(), message);
        }
    }
}
