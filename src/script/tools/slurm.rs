//! Slurm's commands, with a process of the virtual shell as their host.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use futures_lite::FutureExt;
use futures_lite::future::BoxedLocal;

use super::launchers::doubt_if_guessed;
use super::{Flags, Ran};
use crate::base::{Exit, Signal};
use crate::commands::{self, Child, Context, Host, Stream};
use crate::records::StreamsId;
use crate::script::files::HOME;
use crate::script::findings::{Findings, Mishap};
use crate::script::place::Call;
use crate::script::process::Process;
use crate::script::shell::{Seat, Shell, Variables, quote};

/// The commands that ask Slurm for a job or a step.
const LAUNCHERS: [&str; 3] = ["sbatch", "srun", "salloc"];
/// The status of an `ssh` that is turned away.
const NOT_CONNECTED: u8 = 255;
const LAST_SIGNAL: u8 = 64;
/// How much of a command's errors is kept, in bytes.
const KEPT: usize = 2000;

struct VirtualHost {
    shell: Shell,
    child: RefCell<Option<Rc<Process>>>,
    /// What the command has written to standard error.
    said: RefCell<String>,
    /// A file that the command wanted, and that may exist on the real cluster.
    unread: RefCell<Option<String>>,
}

impl VirtualHost {
    fn new(shell: &Shell) -> Rc<Self> {
        Rc::new(Self {
            shell: shell.clone(),
            child: RefCell::default(),
            said: RefCell::default(),
            unread: RefCell::default(),
        })
    }
}

impl Host for VirtualHost {
    fn write(&self, stream: Stream, text: &str) {
        if stream == Stream::Out {
            return self.shell.write(text);
        }
        if self.said.borrow().len() < KEPT {
            self.said.borrow_mut().push_str(text);
        }
        self.shell.write_to(&self.shell.fd(2), text);
    }

    fn read_file(&self, path: &str) -> BoxedLocal<io::Result<Vec<u8>>> {
        let shell = self.shell.clone();
        let Ok(fd) = shell.open_for_reading(path) else {
            self.unread.borrow_mut().get_or_insert(path.to_owned());
            let error = io::Error::from_raw_os_error(libc::ENOENT);
            return std::future::ready(Err(error)).boxed_local();
        };
        self.unread.take();
        async move {
            let text = fd.read_until(None).await;
            doubt_if_guessed(&shell, &fd);
            Ok(text.into_bytes())
        }
        .boxed_local()
    }

    fn write_file(&self, path: &str, text: String) -> BoxedLocal<io::Result<()>> {
        let written = self.shell.open_to_replace(path).map(|fd| {
            fd.write(&text);
        });
        std::future::ready(written.map_err(io::Error::other)).boxed_local()
    }

    fn exists(&self, path: &str) -> bool {
        let shell = &self.shell;
        !shell.world.files.is_surely_missing(&shell.path(path))
    }

    fn read_stdin(&self) -> BoxedLocal<io::Result<Vec<u8>>> {
        self.read_file("/dev/stdin")
    }

    fn run_child(
        &self,
        Child {
            mut argv, env, cwd, ..
        }: Child,
    ) -> BoxedLocal<io::Result<Exit>> {
        if let Some(cwd) = cwd {
            argv.splice(
                ..0,
                ["/bin/sh", "-c", "cd \"$0\" && exec \"$@\"", &cwd].map(String::from),
            );
        }
        let child = self.shell.fork().ok().map(|mut child| {
            child.vars = Variables::from(&env);
            child.spawn(async move |child| child.exec(&argv).await)
        });
        self.child.replace(child.clone());
        async move { Ok(child.ok_or(io::ErrorKind::OutOfMemory)?.wait().await) }.boxed_local()
    }

    fn signal_child(&self, signal: Signal) {
        if let Some(child) = &*self.child.borrow() {
            self.shell.world.signal(child, signal);
        }
    }

    fn catch_signals(&self) {
        let mut caught = self.shell.process.caught.borrow_mut();
        caught.extend(
            (1..=LAST_SIGNAL)
                .map(Signal)
                .filter(|signal| signal.is_fatal() && *signal != Signal::PIPE),
        );
    }

    fn next_signal(&self) -> BoxedLocal<Signal> {
        let process = self.shell.process.clone();
        async move {
            let signal = process.signalled().await;
            process.take_signal();
            signal
        }
        .boxed_local()
    }

    fn streams(&self) -> StreamsId {
        StreamsId(self.shell.process.pid.into())
    }
}

fn context(host: &Rc<VirtualHost>) -> Context {
    let shell = &host.shell;
    Context {
        link: shell.process.link.clone(),
        host: host.clone(),
        env: shell.vars.env(),
        cwd: shell.cwd.to_string(),
        user: shell.seat.user.clone(),
        hostname: shell.seat.hostname.clone(),
        pid: shell.process.pid,
        umask: 0o022,
    }
}

pub async fn command(shell: &mut Shell, name: &str, mut args: Vec<String>) -> u8 {
    let calls = &shell.process.family.slurm_calls;
    calls.set(calls.get() + 1);
    let is_launcher = LAUNCHERS.contains(&name);
    if is_launcher {
        register(shell, name, &args);
    } else {
        shell.look();
    }
    if name == "srun" && shell.launcher.is_none() {
        for amendment in shell.world.amendments.borrow().iter() {
            if amendment.place == shell.source.place {
                amend(&mut args, amendment.options);
            }
        }
    }
    let names_input = |arg: &String| arg.starts_with("--input") || arg.starts_with("-i");
    let takes_input = name == "srun" && !args.iter().any(names_input);
    let host = VirtualHost::new(shell);
    let status = commands::run(name, args, context(&host)).await;
    // `srun` passes its input on whether or not a task reads it, which is what cuts `while read`
    // loops short.
    if takes_input {
        shell.fd(0).drain();
    }
    if status != 0 {
        shell
            .world
            .findings
            .just_failed
            .set(Some(shell.process.pid));
        if is_launcher {
            note_failure(&host, name);
        }
    }
    status
}

/// Lets the steps and jobs of this process find its line and its streams.
fn register(shell: &Shell, name: &str, args: &[String]) {
    let pid = shell.process.pid;
    let words = args.iter().map(|word| quote(word));
    let typed = || itertools::join([name.to_owned()].into_iter().chain(words), " ");
    let call = Call {
        place: shell.source.place.clone(),
        command: shell.launcher.clone().unwrap_or_else(typed),
        is_by_launcher: shell.launcher.is_some(),
        run: shell.process.family.step.map(|key| key.run),
    };
    shell.world.calls.borrow_mut().insert(pid, call);
    let streams = [0, 1, 2].map(|fd| shell.fd(fd));
    shell.world.clients.borrow_mut().insert(pid, streams);
}

fn note_failure(host: &VirtualHost, name: &str) {
    let shell = &host.shell;
    if let Some(path) = host.unread.take()
        && shell.is_unknown(&path)
        && host.exists(&path)
    {
        shell.doubt(
            &format!("`{name}` needs `{path}`, which was not found here"),
            "put the file where the script looks for it",
        );
    }
    let mishap = Mishap {
        pid: shell.process.pid,
        said: host.said.take(),
    };
    Findings::note(&shell.world.findings.failed_calls, mishap);
}

/// A new option takes the place of one of the same name.
fn amend(args: &mut Vec<String>, options: &[&str]) {
    for option in options {
        let name = option.split_inclusive('=').next().unwrap_or(option);
        args.retain(|arg| !arg.starts_with(name));
        args.insert(0, (*option).to_owned());
    }
}

pub async fn ssh(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::leading(args, "A f n q t T x X Y i= l= o= p=")?;
    let node = flags
        .operands
        .first()
        .ok_or("no host")?
        .rsplit('@')
        .next()
        .unwrap_or_default();
    if shell.is_in_job() && shell.process.link.config().node_id(node).is_none() {
        return Err(format!("`{node}`, which is not a node of the cluster").into());
    }
    let login = commands::submit::adopt_login(&context(&VirtualHost::new(shell)), node);
    let (mut env, cpus) = match login {
        Ok(adopted) => adopted,
        Err(message) => {
            shell.error(&message);
            return Ok(NOT_CONNECTED);
        }
    };
    for name in ["HOME", "LOGNAME", "PATH", "SHELL", "USER"] {
        if let Some(text) = shell.vars.text(name) {
            env.insert(name.to_owned(), text.to_owned());
        }
    }
    shell.sit(
        Seat {
            hostname: node.to_owned(),
            user: shell.seat.user.clone(),
            cpus,
        },
        &env,
    );
    shell.change_folder(HOME);
    let text = if flags.operands.len() > 1 {
        flags.command(1).join(" ")
    } else {
        shell.fd(0).read_until(None).await
    };
    Ok(shell.evaluate_last(&text).await?)
}

pub fn why(shell: &Shell, args: &[String]) -> u8 {
    let records = shell.process.link.records();
    let explanations = match args {
        [] => Ok(crate::why::stuck(&records, shell.now())),
        [subject, ..] => crate::why::explain(&records, shell.now(), subject),
    };
    match explanations {
        Ok(explanations) => {
            for explanation in explanations {
                shell.write(&explanation.to_string());
            }
            0
        }
        Err(error) => {
            shell.error(&format!("why: {error}"));
            1
        }
    }
}
