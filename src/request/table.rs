//! The emulated options that have no bearing on a job's [`Shape`](super::Shape).

use std::time::Duration;

use super::command::{Command, Source};
use super::error::ParseError;
use super::options::{Inquiry, Options, Warning};
use super::row::{
    Applied, Given, NOT_SALLOC, NOT_SBATCH, NOT_SRUN, Row, SALLOC, SBATCH, SRUN, Variable, each,
    leading_number, row, salloc, sbatch, srun, turns_on,
};
use crate::base::Signal;
use crate::base::units::Limit;
use crate::release::{rules, since, until};

/// The variables that name one of the standard streams.
macro_rules! stream {
    ($name:literal, $mode:literal) => {
        &[
            sbatch(concat!("SBATCH_", $name)).under(since!("22.05.1", concat!("SBATCH_", $name))),
            srun($mode),
            srun(concat!("SRUN_", $name)).under(since!("23.02.0", concat!("SRUN_", $name))),
        ]
    };
}

#[rustfmt::skip]
pub(super) const OPTIONS: &[Row] = &[
    row("h|help", |o, _| set(&mut o.inquiry, Some(Inquiry::Help))),
    row("usage", |o, _| set(&mut o.inquiry, Some(Inquiry::Usage))),
    row("V|version", |o, _| set(&mut o.inquiry, Some(Inquiry::Version))),
    row("Q|quiet", |o, _| set(&mut o.quiet, true)),
    row("v|verbose", verbose),
    row("test-only", |o, _| set(&mut o.test_only, true)).of(NOT_SALLOC),
    row("parsable", |o, _| set(&mut o.parsable, true)).of(SBATCH),

    row("J|job-name=", job_name).env(&[sbatch("SBATCH_JOB_NAME"), srun("SLURM_JOB_NAME")]),
    row("p|partition=", |o, g| filled(&mut o.partition, g)).env(each!("PARTITION")),
    row("A|account=", |o, g| filled(&mut o.account, g)).env(each!("ACCOUNT")),
    row("q|qos=", |o, g| filled(&mut o.qos, g)).env(each!("QOS")),
    row("reservation=", |o, g| filled(&mut o.reservation, g)).env(each!("RESERVATION")),
    row("C|constraint=", |o, g| filled(&mut o.constraint, g)).env(each!("CONSTRAINT")),
    row("L|licenses=", |o, g| filled(&mut o.licenses, g)),
    row("d|dependency=", |o, g| filled(&mut o.dependency, g)).env(&[srun("SLURM_DEPENDENCY")]),
    row("a|array=", |o, g| text(&mut o.array, g)).of(SBATCH).env(&[sbatch("SBATCH_ARRAY_INX")]),
    row("M|clusters|cluster=", |o, g| filled(&mut o.clusters, g)).env(CLUSTERS),
    row("comment=", |o, g| text(&mut o.comment, g)),
    row("wckey=", |o, g| text(&mut o.wckey, g)).env(each!("WCKEY")),
    row("mail-type=", mail_type),
    row("mail-user=", |o, g| text(&mut o.mail_user, g)),

    row("t|time=", |o, g| set(&mut o.time_limit, Some(limit(g)?))).env(each!("TIMELIMIT")),
    row("time-min=", |o, g| set(&mut o.time_min, limit(g)?.finite())),
    row("b|begin=", |o, g| text(&mut o.begin, g)),
    row("deadline=", |o, g| text(&mut o.deadline, g)),
    row("prefer=", |options, given| text(&mut options.prefer, given)).under(since!("22.05.0", "--prefer")),
    row("signal=", |o, g| set(&mut o.signal, Some(warning(g).ok_or_else(|| g.invalid())?))).env(each!("SIGNAL")),
    row("H|hold", |o, _| set(&mut o.hold, true)),
    row("nice?", nice),
    row("priority=", priority),
    row("I|immediate?", immediate).of(NOT_SBATCH).env(&[salloc("SALLOC_IMMEDIATE")]),
    row("k|no-kill?", no_kill).env(each!("NO_KILL")),
    row("kill-on-invalid-dep=", kill_on_invalid_dependency).of(SBATCH),
    row("no-requeue", |o, _| set(&mut o.requeue, Some(false))).of(SBATCH).env(&[sbatch("SBATCH_NO_REQUEUE")]),
    row("requeue?", requeue).of(SBATCH).under(since!("25.11.0", "--requeue=expedite")).env(&[sbatch("SBATCH_REQUEUE")]),
    row("requeue", requeue).of(SBATCH).env(&[sbatch("SBATCH_REQUEUE")]),
    row("wait-all-nodes=", wait_all_nodes).of(NOT_SRUN),
    row("oom-kill-step?", |o, g| set(&mut o.oom_kill_step, g.value != Some("0"))).env(&[srun("SLURM_OOM_KILL_STEP")]).under(since!("24.11.0", "--oom-kill-step")),

    row("D|chdir=", |o, g| text(&mut o.chdir, g)).env(&[srun("SLURM_REMOTE_CWD"), srun("SLURM_WORKING_DIR")]),
    row("workdir=", |o, g| text(&mut o.chdir, g)).of(SBATCH).under(until!("19.05.0", "--workdir")),
    row("i|input=", |o, g| stream(&mut o.input, g)).of(NOT_SALLOC).env(stream!("INPUT", "SLURM_STDINMODE")),
    row("o|output=", |o, g| stream(&mut o.output, g)).of(NOT_SALLOC).env(stream!("OUTPUT", "SLURM_STDOUTMODE")),
    row("e|error=", |o, g| stream(&mut o.error, g)).of(NOT_SALLOC).env(stream!("ERROR", "SLURM_STDERRMODE")),
    row("open-mode=", open_mode).of(NOT_SALLOC).env(each!("OPEN_MODE")),
    row("export=", |o, g| text(&mut o.export, g)).of(NOT_SALLOC).env(EXPORT),

    row("export-file=", |o, g| text(&mut o.export_file, g)).of(SBATCH).under(rules::EXPORT_FILE_OPTION),
    row("get-user-env?", |o, _| set(&mut o.sbatch.login_environment, true)).of(SBATCH).env(&[sbatch("SBATCH_GET_USER_ENV")]),
    row("ignore-pbs", |o, _| set(&mut o.sbatch.ignore_pbs, true)).of(SBATCH),
    row("W|wait", |o, _| set(&mut o.sbatch.wait, true)).of(SBATCH).env(&[sbatch("SBATCH_WAIT")]),
    row("wrap=", |o, g| text(&mut o.sbatch.wrap, g)).of(SBATCH),

    row("jobid=", |o, g| filled(&mut o.srun.job, g)).of(SRUN).env(&[srun("SLURM_JOBID").under(until!("19.05.0", "SLURM_JOBID")), srun("SLURM_JOB_ID")]),
    row("l|label", |o, _| set(&mut o.srun.label, true)).of(SRUN).env(&[srun("SLURM_LABELIO")]),
    row("u|unbuffered", |o, _| set(&mut o.srun.unbuffered, true)).of(SRUN).env(&[srun("SLURM_UNBUFFEREDIO")]),
    row("pty?", |o, _| set(&mut o.srun.pty, true)).of(SRUN),
    row("E|preserve-env", |o, _| set(&mut o.srun.preserve_env, true)).of(SRUN),
    row("K|kill-on-bad-exit?", kill_on_bad_exit).of(SRUN).env(&[srun("SLURM_KILL_BAD_EXIT")]),
    row("W|wait=", max_wait).of(SRUN).env(&[srun("SLURM_WAIT")]),
    row("multi-prog", |o, _| set(&mut o.srun.multi_prog, true)).of(SRUN).env(&[srun("SLURM_SRUN_MULTI")]),
    row("mpi=", |o, g| filled(&mut o.srun.mpi, g)).of(SRUN).env(&[srun("SLURM_MPI_TYPE")]),
    row("quit-on-interrupt", |o, _| set(&mut o.srun.quit_on_interrupt, true)).of(SRUN),
    row("X|disable-status", |o, _| set(&mut o.srun.disable_status, true)).of(SRUN).env(&[srun("SLURM_DISABLE_STATUS")]),
    row("ignore-signals=", ignore_signals).of(SRUN).under(since!("26.05.0", "--ignore-signals")),

    row("no-shell", |o, _| set(&mut o.salloc.no_shell, true)).of(SALLOC),
    row("K|kill-command?", kill_command).of(SALLOC).env(&[salloc("SALLOC_KILL_CMD")]),
];

const CLUSTERS: &[Variable] = &[
    sbatch("SLURM_CLUSTERS"),
    sbatch("SBATCH_CLUSTERS"),
    salloc("SLURM_CLUSTERS"),
    salloc("SALLOC_CLUSTERS"),
    srun("SLURM_CLUSTERS"),
];

const EXPORT: &[Variable] = &[
    sbatch("SBATCH_EXPORT"),
    srun("SLURM_EXPORT_ENV"),
    srun("SRUN_EXPORT_ENV"),
];

fn set<T>(field: &mut T, value: T) -> Applied {
    *field = value;
    Ok(())
}

fn text(field: &mut Option<String>, given: Given<'_>) -> Applied {
    set(field, given.value.map(String::from))
}

/// An empty value takes the option back.
fn filled(field: &mut Option<String>, given: Given<'_>) -> Applied {
    set(
        field,
        given
            .value
            .filter(|value| !value.is_empty())
            .map(String::from),
    )
}

fn stream(field: &mut Option<String>, given: Given<'_>) -> Applied {
    let null = given
        .value
        .is_some_and(|value| value.eq_ignore_ascii_case("none"));
    if null {
        set(field, Some("/dev/null".into()))
    } else {
        text(field, given)
    }
}

fn verbose(options: &mut Options, given: Given<'_>) -> Applied {
    options.without_effect.push(given.name);
    set(&mut options.verbose, true)
}

fn number(value: &str, name: &str) -> Result<u64, ParseError> {
    let number = value.parse::<u32>().map(u64::from);
    number
        .map_err(|_| ParseError::refused(format!("Invalid numeric value \"{value}\" for {name}.")))
}

fn limit(given: Given<'_>) -> Result<Limit, ParseError> {
    match Limit::parse(given.text()).ok_or_else(|| given.invalid())? {
        Limit::Finite(Duration::ZERO) => Ok(Limit::Unlimited),
        limit => Ok(limit.whole_minutes()),
    }
}

fn job_name(options: &mut Options, given: Given<'_>) -> Applied {
    options.name_inherited = given.source == Source::Environment;
    text(&mut options.name, given)
}

/// `[B][R]:SIGNAL[@SECONDS]`.
fn warning(given: Given<'_>) -> Option<Warning> {
    let value = given.value?;
    let (marks, rest) = value.split_once(':').unwrap_or(("", value));
    let (signal, seconds) = rest.split_once('@').unwrap_or((rest, "60"));
    let batch_only = marks.contains(['B', 'b']);
    let known = marks.chars().all(|mark| "BbRr".contains(mark))
        && (!batch_only || given.command == Command::Sbatch);
    if !known {
        return None;
    }
    let signal = Signal::parse(signal).filter(|signal| signal.0 > 0)?;
    Some(Warning {
        signal,
        before: Duration::from_secs(seconds.parse::<u16>().ok()?.into()),
        batch_only,
    })
}

fn nice(options: &mut Options, given: Given<'_>) -> Applied {
    const MOST: u64 = 2_147_483_645;
    match given.value.map_or(100, leading_number) {
        nice if nice.unsigned_abs() > MOST => Err(ParseError::bad_value(format!(
            "Invalid --nice value, out of range (+/- {MOST})"
        ))),
        nice => set(&mut options.nice, nice),
    }
}

fn priority(options: &mut Options, given: Given<'_>) -> Applied {
    const UNSET: u32 = u32::MAX - 1;
    const TOP: u32 = UNSET - 1;
    if given.text().eq_ignore_ascii_case("top") {
        return set(&mut options.priority, Some(TOP));
    }
    match leading_number(given.text()) {
        ..0 => Err(ParseError::bad_value("Priority must be >= 0")),
        priority if priority >= UNSET.into() => {
            Err(ParseError::bad_value(format!("Priority must be < {UNSET}")))
        }
        priority => set(&mut options.priority, Some(priority as u32)),
    }
}

fn immediate(options: &mut Options, given: Given<'_>) -> Applied {
    let seconds = given
        .value
        .map_or(Ok(1), |value| number(value, "immediate"))?;
    set(
        &mut options.immediate,
        (seconds > 0).then(|| Duration::from_secs(seconds)),
    )
}

fn requeue(options: &mut Options, given: Given<'_>) -> Applied {
    match given.value {
        Some(value) if value.eq_ignore_ascii_case("expedite") => {
            options.ignore("--requeue=expedite")
        }
        Some(_) if given.source == Source::Typed => return Err(given.invalid()),
        Some(value) if !turns_on(value) => return Ok(()),
        _ => {}
    }
    set(&mut options.requeue, Some(true))
}

fn no_kill(options: &mut Options, given: Given<'_>) -> Applied {
    match given.value.map(str::to_ascii_lowercase).as_deref() {
        None | Some("set") => set(&mut options.no_kill, true),
        Some("off" | "no") => set(&mut options.no_kill, false),
        Some(_) => Err(given.invalid()),
    }
}

fn kill_on_invalid_dependency(options: &mut Options, given: Given<'_>) -> Applied {
    match given.text().to_ascii_lowercase().as_str() {
        answer @ ("yes" | "no") => set(
            &mut options.kill_on_invalid_dependency,
            Some(answer == "yes"),
        ),
        _ => Err(given.invalid()),
    }
}

/// Emulated nodes never boot for a job, so both values come to the same.
fn wait_all_nodes(_: &mut Options, given: Given<'_>) -> Applied {
    if matches!(given.value, Some("0" | "1")) {
        Ok(())
    } else {
        Err(given.invalid())
    }
}

fn open_mode(options: &mut Options, given: Given<'_>) -> Applied {
    match given.value.and_then(|value| value.chars().next()) {
        Some('a' | 'A') => set(&mut options.append, Some(true)),
        Some('t' | 'T') => set(&mut options.append, Some(false)),
        _ => Err(given.invalid()),
    }
}

fn mail_type(options: &mut Options, given: Given<'_>) -> Applied {
    const KINDS: &str = "NONE BEGIN END FAIL REQUEUE ALL INVALID_DEPEND STAGE_OUT TIME_LIMIT TIME_LIMIT_90 \
                         TIME_LIMIT_80 TIME_LIMIT_50 ARRAY_TASKS";
    let typed = given.text().to_ascii_uppercase();
    let known: Vec<&str> = typed
        .split(',')
        .filter(|kind| KINDS.split(' ').any(|known| known == *kind))
        .collect();
    if known.is_empty() {
        return Err(given.invalid());
    }
    let kinds = options
        .mail_type
        .as_deref()
        .into_iter()
        .chain(known.iter().copied());
    options.mail_type = (!known.contains(&"NONE")).then(|| itertools::join(kinds, ","));
    options.without_effect.push(given.name);
    Ok(())
}

fn kill_on_bad_exit(options: &mut Options, given: Given<'_>) -> Applied {
    let value = given
        .value
        .map_or(Ok(1), |value| number(value, "--kill-on-bad-exit"))?;
    set(&mut options.srun.kill_on_bad_exit, Some(value != 0))
}

fn max_wait(options: &mut Options, given: Given<'_>) -> Applied {
    let seconds = number(given.text(), "--wait")?;
    set(
        &mut options.srun.max_wait,
        (seconds > 0).then(|| Duration::from_secs(seconds)),
    )
}

fn ignore_signals(options: &mut Options, given: Given<'_>) -> Applied {
    let signals: Option<_> = given.text().split(',').map(Signal::parse).collect();
    set(
        &mut options.srun.ignored_signals,
        signals.ok_or_else(|| given.invalid())?,
    )
}

fn kill_command(options: &mut Options, given: Given<'_>) -> Applied {
    let signal = given.value.map_or(Some(Signal::TERM), Signal::parse);
    set(
        &mut options.salloc.kill_command,
        Some(signal.ok_or_else(|| given.invalid())?),
    )
}
