//! Slurm's commands, with a process of the virtual shell as their host.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use futures_lite::FutureExt;
use futures_lite::future::BoxedLocal;

use super::{Flags, Ran};
use crate::base::{Exit, Signal};
use crate::commands::{self, Child, Context, Host, Stream};
use crate::records::StreamsId;
use crate::script::process::Process;
use crate::script::shell::{Seat, Shell, Variables};
use crate::script::{Call, HOME};

struct VirtualHost {
    shell: Shell,
    child: RefCell<Option<Rc<Process>>>,
}

impl Host for VirtualHost {
    fn write(&self, stream: Stream, text: &str) {
        self.shell.write_to(
            &self.shell.fd(if stream == Stream::Out { 1 } else { 2 }),
            text,
        );
    }

    fn read_file(&self, path: &str) -> BoxedLocal<io::Result<Vec<u8>>> {
        let fd = self
            .shell
            .open_for_reading(path)
            .map_err(|_| io::Error::from_raw_os_error(libc::ENOENT));
        async move { Ok(fd?.read_until(None).await.into_bytes()) }.boxed_local()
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
        self.child
            .borrow()
            .iter()
            .for_each(|child| self.shell.world.signal(child, signal));
    }

    fn catch_signals(&self) {
        let mut caught = self.shell.process.caught.borrow_mut();
        caught.extend(
            (1..=64)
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

fn context(shell: &Shell) -> Context {
    Context {
        link: shell.process.link.clone(),
        host: Rc::new(VirtualHost {
            shell: shell.clone(),
            child: RefCell::default(),
        }),
        env: shell.vars.env(),
        cwd: shell.cwd.to_string(),
        user: shell.seat.user.clone(),
        hostname: shell.seat.hostname.clone(),
        pid: shell.process.pid,
        umask: 0o022,
    }
}

pub async fn command(shell: &mut Shell, name: &str, mut args: Vec<String>) -> u8 {
    let (world, pid, place) = (shell.world.clone(), shell.process.pid, &shell.source.place);
    let calls = &shell.process.family.slurm_calls;
    calls.set(calls.get() + 1);
    if ["sbatch", "srun", "salloc"].contains(&name) {
        world.calls.borrow_mut().insert(
            pid,
            Call {
                place: place.clone(),
                launcher: shell.launcher.clone(),
            },
        );
        world
            .clients
            .borrow_mut()
            .insert(pid, [0, 1, 2].map(|fd| shell.fd(fd)));
    } else {
        shell.look();
    }
    if name == "srun" && shell.launcher.is_none() {
        for amendment in world
            .amendments
            .borrow()
            .iter()
            .filter(|amendment| amendment.place == *place)
        {
            amend(&mut args, amendment.options);
        }
    }
    let takes_input = name == "srun"
        && !args
            .iter()
            .any(|arg| arg.starts_with("--input") || arg.starts_with("-i"));
    let status = commands::run(name, args, context(shell)).await;
    // `srun` passes its input on whether or not a task reads it, which is what cuts `while read` loops short.
    if takes_input {
        shell.fd(0).drain();
    }
    status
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
    let (mut env, cpus) = match commands::submit::adopt_login(&context(shell), node) {
        Ok(adopted) => adopted,
        Err(message) => {
            shell.error(&message);
            return Ok(255);
        }
    };
    for name in ["HOME", "LOGNAME", "PATH", "SHELL", "USER"] {
        env.extend(
            shell
                .vars
                .text(name)
                .map(|text| (name.to_owned(), text.to_owned())),
        );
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
    let (records, now) = (shell.process.link.records(), shell.now());
    let explanations = match args {
        [] => Ok(crate::why::stuck(&records, now)),
        [subject, ..] => crate::why::explain(&records, now, subject),
    };
    explanations
        .iter()
        .flatten()
        .for_each(|explanation| shell.write(&explanation.to_string()));
    explanations
        .inspect_err(|error| shell.error(&format!("why: {error}")))
        .is_err()
        .into()
}
