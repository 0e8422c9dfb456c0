//! Programs that only take time.

use std::time::Duration;

use super::Ran;
use crate::base::Signal;
use crate::records::StepSpec;
use crate::script::Behaviour;
use crate::script::process::Process;
use crate::script::shell::Shell;
use crate::script::stream::Guess;
use crate::script::world::World;

/// Commands that set variables in the shell that calls them.
const LOADERS: [&str; 4] = ["module", "ml", "conda", "spack"];

/// Programs that run one of their arguments.
const WRAPPERS: [&str; 10] = [
    "apptainer",
    "singularity",
    "numactl",
    "torchrun",
    "julia",
    "Rscript",
    "perl",
    "uv",
    "nsys",
    "valgrind",
];

#[derive(Default)]
pub struct Plain {
    behaviour: Behaviour,
    /// Its time passes even while it is stopped.
    sleeps: bool,
    /// Its name, if what it would print is not known.
    pub unknown: Guess,
    is_described: bool,
}

impl Plain {
    pub fn work(duration: Duration, exit: u8) -> Self {
        Self {
            behaviour: Behaviour {
                duration,
                exit,
                ..Behaviour::default()
            },
            ..Self::default()
        }
    }

    fn sleep(args: &[String]) -> Option<Self> {
        let duration = args.iter().try_fold(Duration::ZERO, |sum, text| {
            Some(sum.saturating_add(interval(text)?))
        })?;
        (!args.is_empty()).then(|| Self {
            sleeps: true,
            ..Self::work(duration, 0)
        })
    }

    /// `python train.py` and `numactl ./solver` may be described by an argument.
    fn of(world: &World, program: &str, args: &[String], under_srun: bool) -> Self {
        let name = program.rsplit('/').next().unwrap_or(program);
        let is_wrapper = name.starts_with("python") || WRAPPERS.contains(&name);
        // Loading a module is not the work of a step.
        let is_module = LOADERS.contains(&program) && args.first().is_none_or(|verb| verb != "run");
        let described = world.programs.described(program);
        let described = described.or_else(|| {
            args.iter()
                .filter(|_| is_wrapper)
                .find_map(|arg| world.programs.described(arg))
        });
        let behaviour = described
            .cloned()
            .unwrap_or_else(|| world.programs.assumed(under_srun && !is_module));
        let unknown = behaviour.prints.is_none().then(|| program.into());
        Self {
            behaviour,
            sleeps: false,
            unknown,
            is_described: described.is_some(),
        }
    }

    /// Its name, if its status is not known either.
    pub fn guess(&self) -> Guess {
        self.unknown.clone().filter(|_| !self.is_described)
    }

    pub fn prepare(&self, process: &Process) {
        process
            .ignored
            .borrow_mut()
            .extend(self.behaviour.ignores_term.then_some(Signal::TERM));
    }

    pub async fn run(&self, process: &Process) -> u8 {
        match self.behaviour.duration {
            Duration::MAX => std::future::pending().await,
            Duration::ZERO => {}
            duration if self.sleeps => process.link.sleep(duration).await,
            duration => process.work(duration).await,
        }
        self.behaviour.exit
    }
}

/// As `sleep` and `timeout` read it. Past a century it is `Duration::MAX`, which never ends.
pub fn interval(text: &str) -> Option<Duration> {
    let unit = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0)]
        .into_iter()
        .find(|(unit, _)| text.ends_with(*unit));
    let seconds = text[..text.len() - usize::from(unit.is_some())]
        .parse::<f64>()
        .ok()?
        * unit.map_or(1.0, |unit| unit.1);
    let micros = |seconds: f64| Duration::from_micros((seconds * 1e6).round() as u64);
    (seconds >= 0.0).then(|| {
        if seconds > 3.2e9 {
            Duration::MAX
        } else {
            micros(seconds)
        }
    })
}

/// What the tasks of a step do, if it is only to take time.
pub fn plain(world: &World, step: &StepSpec) -> Option<Plain> {
    let (program, args) = step.options.operands.split_first()?;
    let search = step.env.get("PATH").map(String::as_str);
    let plain = match super::tool_name(program) {
        _ if world.programs.described(program).is_some() => Plain::of(world, program, args, true),
        "sleep" => Plain::sleep(args)?,
        name @ ("true" | "false") => Plain::work(Duration::ZERO, (name == "false").into()),
        _ if super::is_emulated(program)
            || super::find_script(world, &step.cwd, search, true, program).is_some() =>
        {
            return None;
        }
        _ => Plain::of(world, program, args, true),
    };
    plain.behaviour.prints.is_none().then_some(plain)
}

pub async fn stand_in(shell: &mut Shell, program: &str, args: &[String]) -> u8 {
    let plain = Plain::of(&shell.world, program, args, shell.under_srun);
    plain.prepare(&shell.process);
    if LOADERS.contains(&program) {
        shell.process.family.lacks_variables.set(true);
    }
    plain
        .unknown
        .iter()
        .for_each(|program| shell.fd(1).lacks_output_of(program));
    let status = plain.run(&shell.process).await;
    if let Some(text) = plain
        .behaviour
        .prints
        .as_deref()
        .filter(|text| !text.is_empty())
    {
        shell.print(text.trim_end_matches('\n'));
    }
    shell.guess = plain.guess();
    status
}

pub async fn sleep(shell: &mut Shell, args: &[String]) -> Ran {
    if let Some(plain) = Plain::sleep(args) {
        return Ok(plain.run(&shell.process).await);
    }
    match args.iter().find(|text| interval(text).is_none()) {
        Some(text) => shell.error(&format!("sleep: invalid time interval '{text}'")),
        None => shell.error("sleep: missing operand"),
    }
    Ok(1)
}
