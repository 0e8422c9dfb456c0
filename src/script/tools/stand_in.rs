//! What takes the place of a program that the shell cannot run: time, a status, and what the user
//! has told of it.

use std::time::Duration;

use super::{Search, handover, is_emulated, plain};
use crate::base::{Doubt, Signal};
use crate::records::StepSpec;
use crate::script::assumptions::{Assumed, Assumption, OTHER_VALUE};
use crate::script::files::absolute;
use crate::script::place::Place;
use crate::script::process::Process;
use crate::script::programs::{Behaviour, Role, installed_name, last_part, wrapped};
use crate::script::shell::Shell;
use crate::script::stream::Guess;
use crate::script::world::World;

/// How long a program that nobody described takes in a step. Elsewhere it takes no time.
const STEP_TIME: Duration = Duration::from_secs(60);
/// How many bytes of a pipe it reads.
const MOST_ABSORBED: usize = 1 << 20;

/// Where a program is called, which says how likely it is to be the work of the job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    /// It is all that a task does.
    Task,
    /// A task's own script calls it.
    InTask,
    /// A batch script or a timeline calls it.
    InScript,
    /// It is a small tool with an option that is not emulated.
    Tool,
}

struct Invocation<'a> {
    program: &'a str,
    args: &'a [String],
    cwd: &'a str,
    place: &'a Place,
    duty: Duty,
    is_in_background: bool,
}

#[derive(Default)]
pub struct StandIn {
    behaviour: Behaviour,
    /// Its time passes even while it is stopped.
    sleeps: bool,
    /// Its name, if what it would print is not known.
    pub unknown: Guess,
    is_described: bool,
    /// It may write files that the shell knows nothing of.
    changes_files: bool,
    /// The files that the user says it writes.
    writes: Vec<String>,
}

impl Invocation<'_> {
    fn role(&self) -> Role {
        match (self.duty, Role::of(self.program, self.args)) {
            (Duty::Tool, _) => Role::Chore,
            (Duty::Task, Role::Report | Role::Chore) => Role::Work,
            (_, role) => role,
        }
    }

    /// The names by which the user may have told of it.
    fn names(&self) -> impl Iterator<Item = &str> {
        let inner = wrapped(self.program, self.args).iter().map(String::as_str);
        [self.program].into_iter().chain(inner)
    }

    /// What it does if nobody has said.
    fn assumed(&self, world: &World) -> Behaviour {
        let role = self.role();
        if let Some(default) = &world.programs.default
            && role == Role::Work
        {
            return default.clone();
        }
        let is_overturned = |kind| {
            world.assume(Assumption {
                kind,
                place: self.place.clone(),
                subject: self.program.to_owned(),
            })
        };
        let mut behaviour = Behaviour::default();
        if role == Role::SetUp {
            return behaviour;
        }
        let is_in_step = matches!(self.duty, Duty::Task | Duty::InTask);
        if is_in_step && role == Role::Work && !is_overturned(Assumed::StepTime) {
            behaviour.duration = STEP_TIME;
        }
        if self.is_in_background && is_overturned(Assumed::Ends) {
            behaviour.duration = Duration::MAX;
        }
        if is_overturned(Assumed::Status) {
            behaviour.exit = 1;
        }
        behaviour
    }
}

impl StandIn {
    fn of(world: &World, call: &Invocation<'_>) -> Self {
        let described = call.names().find_map(|name| world.programs.described(name));
        let mut behaviour = match described {
            Some(behaviour) => behaviour.clone(),
            None => call.assumed(world),
        };
        let hints = world.hints.borrow();
        let lines: Vec<&str> = call.names().flat_map(|name| hints.lines_of(name)).collect();
        if !lines.is_empty() {
            behaviour.prints = Some(lines.join("\n"));
        }
        let role = call.role();
        if role == Role::Work {
            world.findings.has_worked.set(true);
        }
        let changes_files = matches!(role, Role::Work | Role::Chore);
        if changes_files {
            // An empty file that is handed to a program, as from `mktemp`, is there to be filled.
            for word in call.args.iter().flat_map(|arg| arg.split('=')) {
                world
                    .files
                    .guess_if_empty(&absolute(call.cwd, word), call.program);
            }
        }
        let writes = call.names().flat_map(|name| hints.files_of(name));
        Self {
            unknown: behaviour.prints.is_none().then(|| call.program.into()),
            behaviour,
            sleeps: false,
            is_described: described.is_some(),
            changes_files,
            writes: writes.map(str::to_owned).collect(),
        }
    }

    fn exactly(duration: Duration, exit: u8) -> Self {
        Self {
            behaviour: Behaviour {
                duration,
                exit,
                ..Behaviour::default()
            },
            sleeps: true,
            ..Self::default()
        }
    }

    /// What all the tasks of a step do alike, if it is only to take time. One process can then stand
    /// for them on each node.
    pub fn of_step(world: &World, step: &StepSpec, place: &Place) -> Option<Self> {
        let (program, args) = step.options.operands.split_first()?;
        if world.programs.described(program).is_none() {
            match installed_name(program) {
                "sleep" => return Some(Self::exactly(plain::total(args)?, 0)),
                "true" => return Some(Self::exactly(Duration::ZERO, 0)),
                "false" => return Some(Self::exactly(Duration::ZERO, 1)),
                _ => {}
            }
            let search = Search {
                cwd: &step.cwd,
                path: step.env.get("PATH").map(String::as_str),
                under_srun: true,
            };
            if is_emulated(program) || search.script(world, program).is_some() {
                return None;
            }
        }
        if step.options.srun.multi_prog || handover::in_command(program, args).is_some() {
            return None;
        }
        let client = world.processes.borrow().get(&step.submit_pid).cloned();
        let call = Invocation {
            program,
            args,
            cwd: &step.cwd,
            place,
            duty: Duty::Task,
            is_in_background: client.is_some_and(|srun| srun.is_in_background()),
        };
        let stand_in = Self::of(world, &call);
        (stand_in.behaviour.prints.is_none() && stand_in.writes.is_empty()).then_some(stand_in)
    }

    /// Its name, if its status is not known either.
    pub fn guess(&self) -> Guess {
        if self.is_described {
            None
        } else {
            self.unknown.clone()
        }
    }

    /// Must come before any signal does.
    pub fn prepare(&self, process: &Process) {
        if self.behaviour.ignores_term {
            process.ignored.borrow_mut().insert(Signal::TERM);
        }
    }

    pub async fn run(&self, world: &World, process: &Process) -> u8 {
        let note_changes = || {
            if self.changes_files {
                world.files.note_unseen_changes();
            }
        };
        note_changes();
        match self.behaviour.duration {
            duration if self.sleeps || duration == Duration::MAX => {
                plain::pause(process, duration).await;
            }
            duration => process.work(duration).await,
        }
        note_changes();
        self.behaviour.exit
    }
}

/// Stands in for a program, as this process.
pub async fn run(shell: &mut Shell, program: &str, args: &[String]) -> u8 {
    let duty = match (shell.under_srun, shell.process.generation) {
        (false, _) => Duty::InScript,
        (true, 0) => Duty::Task,
        (true, _) => Duty::InTask,
    };
    if program == OTHER_VALUE && duty == Duty::InScript {
        shell.world.findings.has_run_other_value.set(true);
    }
    if Role::of(program, args) == Role::Work {
        let inner = wrapped(program, args);
        let is_described = |name: &str| shell.world.programs.described(name).is_some();
        let is_described = is_described(program) || inner.iter().any(|name| is_described(name));
        handover::check(shell, program, args, is_described).await;
        if !is_described && duty == Duty::InScript {
            suspect_unread(shell, program, inner);
        }
    }
    act(shell, program, args, duty).await
}

/// The same with no look at what the program might start.
pub async fn act(shell: &mut Shell, program: &str, args: &[String], duty: Duty) -> u8 {
    let call = Invocation {
        program,
        args,
        cwd: &shell.cwd,
        place: &shell.source.place,
        duty,
        is_in_background: shell.process.is_in_background(),
    };
    let stand_in = StandIn::of(&shell.world, &call);
    stand_in.prepare(&shell.process);
    if call.role() == Role::SetUp {
        shell.process.family.lacks_variables.set(true);
    }
    if let Some(program) = &stand_in.unknown {
        shell.fd(1).lacks_output_of(program);
    }
    absorb_input(shell);
    let status = stand_in.run(&shell.world, &shell.process).await;
    if let Some(text) = &stand_in.behaviour.prints
        && !text.is_empty()
    {
        shell.print(text.trim_end_matches('\n'));
    }
    for path in &stand_in.writes {
        shell.world.files.put_unseen(&shell.path(path), "\n");
    }
    shell.guess = stand_in.guess();
    status
}

/// A program is taken to read a pipe to its end, however soon it ends here, so that the writer does not
/// die of SIGPIPE. The writer may be `yes`, and so there is a limit.
fn absorb_input(shell: &Shell) {
    let input = shell.fd(0).copy(None);
    let (true, Some(pipe)) = (input.is_pipe(), input.buffer()) else {
        return;
    };
    input.drain();
    shell.process.link.spawn(async move {
        while pipe.text.borrow().len() < MOST_ABSORBED
            && !input.read_until(Some('\n')).await.is_empty()
        {
            input.drain();
        }
    });
}

/// A name may stand for shell code that is not here: a script, or a function of a missing file.
fn suspect_unread(shell: &Shell, program: &str, wrapped: &[String]) {
    if program.ends_with(".sh") {
        return suspect_script(shell, program);
    }
    let findings = &shell.world.findings;
    let Some(sourced) = findings.sourced.borrow().clone() else {
        return;
    };
    if program.contains(['/', '.']) || !wrapped.is_empty() {
        return;
    }
    let what = format!(
        "`{program}` may be a function of `{}`, which was not found here",
        sourced.subject
    );
    let remedy = format!(
        "put that file where the script looks for it, or say that this is a program with --program {program}=DURATION"
    );
    let place = &shell.source.place;
    // Functions have such names far more often than programs do.
    if program.contains('_') {
        let link = &shell.process.link;
        shell.world.doubt_alone(link, place, &what, &remedy);
    } else {
        findings.suspect(Doubt::new(format!("{place}: {what}"), remedy));
    }
}

pub fn suspect_script(shell: &Shell, path: &str) {
    if shell.under_srun {
        return;
    }
    let what = format!(
        "{}: the script `{path}` was not found here, and may be what starts the steps",
        shell.source.place
    );
    let remedy = format!(
        "put it where the script looks for it, or say that it starts none with --program {}=DURATION",
        last_part(path)
    );
    shell.world.findings.suspect(Doubt::new(what, remedy));
}
