//! The emulated options that have no bearing on a job's [`Shape`](super::Shape).

use std::time::Duration;

use super::Command::{Salloc, Sbatch, Srun};
use super::{Argument, Command, Given, Inquiry, OptionSpec, Options, ParseError, Source, Warning};
use crate::base::Signal;
use crate::base::units::Limit;
use crate::release::{Rule, rules};

type Outcome = Result<(), ParseError>;
type Variables = &'static [(Command, &'static str, Option<&'static Rule>)];

pub(super) const ALL: &[Command] = &[Sbatch, Srun, Salloc];
pub(super) const SBATCH: &[Command] = &[Sbatch];
pub(super) const SRUN: &[Command] = &[Srun];
pub(super) const SALLOC: &[Command] = &[Salloc];
pub(super) const NOT_SBATCH: &[Command] = &[Srun, Salloc];
pub(super) const NOT_SRUN: &[Command] = &[Sbatch, Salloc];
pub(super) const NOT_SALLOC: &[Command] = &[Sbatch, Srun];

/// Reads `p|partition=` (a value), `I|immediate?` (an optional one) or `parsable` (none).
pub(super) const fn flag(written: &'static str) -> super::Flag<'static> {
    let (short, long) = match written.as_bytes() {
        [letter, b'|', ..] => (Some(*letter as char), written.split_at(2).1),
        _ => (None, written),
    };
    let (argument, mark) = match long.as_bytes() {
        [.., b'='] => (Argument::Required, 1),
        [.., b'?'] => (Argument::Optional, 1),
        _ => (Argument::None, 0),
    };
    super::Flag {
        long: long.split_at(long.len() - mark).0,
        short,
        argument,
    }
}

const fn row(
    written: &'static str,
    commands: &'static [Command],
    variables: Variables,
    apply: fn(&mut Options, Given<'_>) -> Outcome,
) -> OptionSpec {
    let flag = flag(written);
    OptionSpec {
        long: flag.long,
        short: flag.short,
        argument: flag.argument,
        commands,
        rule: None,
        variables,
        apply,
    }
}

const fn under(rule: &'static Rule, spec: OptionSpec) -> OptionSpec {
    OptionSpec {
        rule: Some(rule),
        ..spec
    }
}

/// The same variable under each command's prefix.
macro_rules! each {
    ($name:literal) => {
        &[
            (Sbatch, concat!("SBATCH_", $name), None),
            (Salloc, concat!("SALLOC_", $name), None),
            (Srun, concat!("SLURM_", $name), None),
        ]
    };
}

/// The variables that name one of the standard streams.
macro_rules! stream {
    ($name:literal, $mode:literal) => {
        &[
            (
                Sbatch,
                concat!("SBATCH_", $name),
                Some(rules::OPTIONS_OF_22_05),
            ),
            (Srun, $mode, None),
            (Srun, concat!("SRUN_", $name), Some(rules::OPTIONS_OF_23_02)),
        ]
    };
}

#[rustfmt::skip]
pub(super) const OPTIONS: &[OptionSpec] = &[
    row("h|help", ALL, &[], |o, _| set(&mut o.inquiry, Some(Inquiry::Help))),
    row("usage", ALL, &[], |o, _| set(&mut o.inquiry, Some(Inquiry::Usage))),
    row("V|version", ALL, &[], |o, _| set(&mut o.inquiry, Some(Inquiry::Version))),
    row("Q|quiet", ALL, &[], |o, _| set(&mut o.quiet, true)),
    row("v|verbose", ALL, &[], |o, _| without_effect(o, "verbose").and(set(&mut o.verbose, true))),
    row("test-only", NOT_SALLOC, &[], |o, _| set(&mut o.test_only, true)),
    row("parsable", SBATCH, &[], |o, _| set(&mut o.parsable, true)),

    row("J|job-name=", ALL, &[(Sbatch, "SBATCH_JOB_NAME", None), (Srun, "SLURM_JOB_NAME", None)], job_name),
    row("p|partition=", ALL, each!("PARTITION"), |o, g| filled(&mut o.partition, g)),
    row("A|account=", ALL, each!("ACCOUNT"), |o, g| filled(&mut o.account, g)),
    row("q|qos=", ALL, each!("QOS"), |o, g| filled(&mut o.qos, g)),
    row("reservation=", ALL, each!("RESERVATION"), |o, g| filled(&mut o.reservation, g)),
    row("C|constraint=", ALL, each!("CONSTRAINT"), |o, g| filled(&mut o.constraint, g)),
    row("L|licenses=", ALL, &[], |o, g| filled(&mut o.licenses, g)),
    row("d|dependency=", ALL, &[(Srun, "SLURM_DEPENDENCY", None)], |o, g| filled(&mut o.dependency, g)),
    row("a|array=", SBATCH, &[(Sbatch, "SBATCH_ARRAY_INX", None)], |o, g| text(&mut o.array, g)),
    row("M|clusters|cluster=", ALL, CLUSTERS, |o, g| filled(&mut o.clusters, g)),
    row("comment=", ALL, &[], |o, g| text(&mut o.comment, g)),
    row("wckey=", ALL, each!("WCKEY"), |o, g| text(&mut o.wckey, g)),
    row("mail-type=", ALL, &[], mail_type),
    row("mail-user=", ALL, &[], |o, g| text(&mut o.mail_user, g)),

    row("t|time=", ALL, each!("TIMELIMIT"), |o, g| set(&mut o.time_limit, Some(limit(g, "time")?))),
    row("time-min=", ALL, &[], |o, g| set(&mut o.time_min, limit(g, "time-min")?.finite())),
    row("b|begin=", ALL, &[], |o, g| text(&mut o.begin, g)),
    row("deadline=", ALL, &[], |o, g| text(&mut o.deadline, g)),
    under(rules::OPTIONS_OF_22_05, row("prefer=", ALL, &[], |o, g| ignored(o, "prefer").and(text(&mut o.prefer, g)))),
    row("signal=", ALL, each!("SIGNAL"), |o, g| set(&mut o.signal, Some(warning(g).ok_or_else(|| invalid("signal"))?))),
    row("H|hold", ALL, &[], |o, _| set(&mut o.hold, true)),
    row("nice?", ALL, &[], nice),
    row("priority=", ALL, &[], priority),
    row("I|immediate?", NOT_SBATCH, &[(Salloc, "SALLOC_IMMEDIATE", None)], immediate),
    row("k|no-kill?", ALL, each!("NO_KILL"), no_kill),
    row("kill-on-invalid-dep=", SBATCH, &[], kill_on_invalid_dependency),
    row("no-requeue", SBATCH, &[(Sbatch, "SBATCH_NO_REQUEUE", None)], |o, _| set(&mut o.requeue, Some(false))),
    row("requeue", SBATCH, &[(Sbatch, "SBATCH_REQUEUE", None)], |o, _| set(&mut o.requeue, Some(true))),
    row("wait-all-nodes=", NOT_SRUN, &[], wait_all_nodes),
    under(rules::OPTIONS_OF_24_11, row("oom-kill-step?", ALL, &[], |o, g| set(&mut o.oom_kill_step, g.value != Some("0")))),

    row("D|chdir=", ALL, &[(Srun, "SLURM_REMOTE_CWD", None), (Srun, "SLURM_WORKING_DIR", None)], |o, g| text(&mut o.chdir, g)),
    under(rules::OPTIONS_DROPPED_IN_19_05, row("workdir=", SBATCH, &[], |o, g| text(&mut o.chdir, g))),
    row("i|input=", NOT_SALLOC, stream!("INPUT", "SLURM_STDINMODE"), |o, g| stream(&mut o.input, g)),
    row("o|output=", NOT_SALLOC, stream!("OUTPUT", "SLURM_STDOUTMODE"), |o, g| stream(&mut o.output, g)),
    row("e|error=", NOT_SALLOC, stream!("ERROR", "SLURM_STDERRMODE"), |o, g| stream(&mut o.error, g)),
    row("open-mode=", NOT_SALLOC, each!("OPEN_MODE"), open_mode),
    row("export=", NOT_SALLOC, EXPORT, |o, g| text(&mut o.export, g)),

    row("export-file=", SBATCH, &[], |o, g| text(&mut o.export_file, g)),
    row("get-user-env?", SBATCH, &[], |o, _| set(&mut o.sbatch.login_environment, true)),
    row("ignore-pbs", SBATCH, &[], |o, _| set(&mut o.sbatch.ignore_pbs, true)),
    row("W|wait", SBATCH, &[(Sbatch, "SBATCH_WAIT", None)], |o, _| set(&mut o.sbatch.wait, true)),
    row("wrap=", SBATCH, &[], |o, g| text(&mut o.sbatch.wrap, g)),

    row("jobid=", SRUN, &[(Srun, "SLURM_JOBID", Some(rules::OPTIONS_DROPPED_IN_19_05)), (Srun, "SLURM_JOB_ID", None)], |o, g| filled(&mut o.srun.job, g)),
    row("l|label", SRUN, &[(Srun, "SLURM_LABELIO", None)], |o, _| set(&mut o.srun.label, true)),
    row("u|unbuffered", SRUN, &[(Srun, "SLURM_UNBUFFEREDIO", None)], |o, _| set(&mut o.srun.unbuffered, true)),
    row("pty?", SRUN, &[], |o, _| set(&mut o.srun.pty, true)),
    row("E|preserve-env", SRUN, &[], |o, _| set(&mut o.srun.preserve_env, true)),
    row("K|kill-on-bad-exit?", SRUN, &[(Srun, "SLURM_KILL_BAD_EXIT", None)], kill_on_bad_exit),
    row("W|wait=", SRUN, &[(Srun, "SLURM_WAIT", None)], max_wait),
    row("multi-prog", SRUN, &[], |o, _| set(&mut o.srun.multi_prog, true)),
    row("mpi=", SRUN, &[(Srun, "SLURM_MPI_TYPE", None)], |o, g| filled(&mut o.srun.mpi, g)),
    row("quit-on-interrupt", SRUN, &[], |o, _| set(&mut o.srun.quit_on_interrupt, true)),
    row("X|disable-status", SRUN, &[(Srun, "SLURM_DISABLE_STATUS", None)], |o, _| set(&mut o.srun.disable_status, true)),
    under(rules::OPTIONS_OF_26_05, row("ignore-signals=", SRUN, &[], ignore_signals)),

    row("no-shell", SALLOC, &[], |o, _| set(&mut o.salloc.no_shell, true)),
    row("K|kill-command?", SALLOC, &[(Salloc, "SALLOC_KILL_CMD", None)], kill_command),
];

const CLUSTERS: Variables = &[
    (Sbatch, "SLURM_CLUSTERS", None),
    (Sbatch, "SBATCH_CLUSTERS", None),
    (Salloc, "SLURM_CLUSTERS", None),
    (Salloc, "SALLOC_CLUSTERS", None),
    (Srun, "SLURM_CLUSTERS", None),
];

const EXPORT: Variables = &[
    (Sbatch, "SBATCH_EXPORT", None),
    (Srun, "SLURM_EXPORT_ENV", None),
    (Srun, "SRUN_EXPORT_ENV", None),
];

fn set<T>(field: &mut T, value: T) -> Outcome {
    *field = value;
    Ok(())
}

fn text(field: &mut Option<String>, given: Given<'_>) -> Outcome {
    set(field, given.value.map(String::from))
}

/// An empty value takes the option back.
fn filled(field: &mut Option<String>, given: Given<'_>) -> Outcome {
    set(
        field,
        given
            .value
            .filter(|value| !value.is_empty())
            .map(String::from),
    )
}

fn stream(field: &mut Option<String>, given: Given<'_>) -> Outcome {
    let null = given
        .value
        .is_some_and(|value| value.eq_ignore_ascii_case("none"));
    if null {
        set(field, Some("/dev/null".into()))
    } else {
        text(field, given)
    }
}

pub(super) fn without_effect(options: &mut Options, name: &'static str) -> Outcome {
    options.without_effect.push(name);
    Ok(())
}

pub(super) fn ignored(options: &mut Options, name: &str) -> Outcome {
    let notice = format!("warning: --{name} is not emulated by dryrack, and is ignored");
    if !options.notices.contains(&notice) {
        options.notices.push(notice);
    }
    Ok(())
}

fn invalid(name: &str) -> ParseError {
    ParseError::error(format!("Invalid --{name} specification"))
}

/// What C's `atoi` makes of a text.
pub(super) fn leading_number(text: &str) -> i64 {
    let text = text.trim_start();
    let sign = usize::from(text.starts_with(['-', '+']));
    match text[sign..].bytes().take_while(u8::is_ascii_digit).count() {
        0 => 0,
        digits => text[..sign + digits].parse().unwrap_or(i64::MAX),
    }
}

fn number(value: &str, name: &str) -> Result<u64, ParseError> {
    let number = value.parse::<u32>().map(u64::from);
    number.map_err(|_| ParseError::fatal(format!("Invalid numeric value \"{value}\" for {name}.")))
}

fn limit(given: Given<'_>, name: &str) -> Result<Limit, ParseError> {
    match given
        .value
        .and_then(Limit::parse)
        .ok_or_else(|| invalid(name))?
    {
        Limit::Finite(Duration::ZERO) => Ok(Limit::Unlimited),
        limit => Ok(limit.whole_minutes()),
    }
}

fn job_name(options: &mut Options, given: Given<'_>) -> Outcome {
    options.name_inherited = given.source == Source::Environment;
    text(&mut options.name, given)
}

/// `[B][R]:SIGNAL[@SECONDS]`.
fn warning(given: Given<'_>) -> Option<Warning> {
    let value = given.value?;
    let (marks, rest) = value.split_once(':').unwrap_or(("", value));
    let (signal, seconds) = rest.split_once('@').unwrap_or((rest, "60"));
    let batch_only = marks.contains(['B', 'b']);
    let known =
        marks.chars().all(|mark| "BbRr".contains(mark)) && (!batch_only || given.command == Sbatch);
    let signal = Signal::parse(signal).filter(|signal| known && signal.0 > 0)?;
    Some(Warning {
        signal,
        before: Duration::from_secs(seconds.parse::<u16>().ok()?.into()),
        batch_only,
    })
}

fn nice(options: &mut Options, given: Given<'_>) -> Outcome {
    const MOST: u64 = 2_147_483_645;
    match given.value.map_or(100, leading_number) {
        nice if nice.unsigned_abs() > MOST => Err(ParseError::error(format!(
            "Invalid --nice value, out of range (+/- {MOST})"
        ))),
        nice => set(&mut options.nice, nice),
    }
}

fn priority(options: &mut Options, given: Given<'_>) -> Outcome {
    const UNSET: u32 = u32::MAX - 1;
    let value = given.value.unwrap_or_default();
    match if value.eq_ignore_ascii_case("top") {
        i64::from(UNSET - 1)
    } else {
        leading_number(value)
    } {
        ..0 => Err(ParseError::error("Priority must be >= 0")),
        priority if priority >= UNSET.into() => {
            Err(ParseError::error(format!("Priority must be < {UNSET}")))
        }
        priority => set(&mut options.priority, Some(priority as u32)),
    }
}

fn immediate(options: &mut Options, given: Given<'_>) -> Outcome {
    let seconds = given
        .value
        .map_or(Ok(1), |value| number(value, "immediate"))?;
    set(
        &mut options.immediate,
        (seconds > 0).then(|| Duration::from_secs(seconds)),
    )
}

fn no_kill(options: &mut Options, given: Given<'_>) -> Outcome {
    match given.value.map(str::to_ascii_lowercase).as_deref() {
        None | Some("set") => set(&mut options.no_kill, true),
        Some("off" | "no") => set(&mut options.no_kill, false),
        Some(_) => Err(invalid("no-kill")),
    }
}

fn kill_on_invalid_dependency(options: &mut Options, given: Given<'_>) -> Outcome {
    match given
        .value
        .unwrap_or_default()
        .to_ascii_lowercase()
        .as_str()
    {
        answer @ ("yes" | "no") => set(
            &mut options.kill_on_invalid_dependency,
            Some(answer == "yes"),
        ),
        _ => Err(invalid("kill-on-invalid-dep")),
    }
}

/// Emulated nodes never boot for a job, so both values come to the same.
fn wait_all_nodes(_: &mut Options, given: Given<'_>) -> Outcome {
    if matches!(given.value, Some("0" | "1")) {
        Ok(())
    } else {
        Err(invalid("wait-all-nodes"))
    }
}

fn open_mode(options: &mut Options, given: Given<'_>) -> Outcome {
    match given.value.and_then(|value| value.chars().next()) {
        Some('a' | 'A') => set(&mut options.append, Some(true)),
        Some('t' | 'T') => set(&mut options.append, Some(false)),
        _ => Err(invalid("open-mode")),
    }
}

fn mail_type(options: &mut Options, given: Given<'_>) -> Outcome {
    const KINDS: &str = "NONE BEGIN END FAIL REQUEUE ALL INVALID_DEPEND STAGE_OUT TIME_LIMIT TIME_LIMIT_90 \
                         TIME_LIMIT_80 TIME_LIMIT_50 ARRAY_TASKS";
    let typed = given.value.unwrap_or_default().to_ascii_uppercase();
    let known: Vec<&str> = typed
        .split(',')
        .filter(|kind| KINDS.split(' ').any(|known| known == *kind))
        .collect();
    if known.is_empty() {
        return Err(invalid("mail-type"));
    }
    let kinds = options
        .mail_type
        .as_deref()
        .into_iter()
        .chain(known.iter().copied());
    options.mail_type = (!known.contains(&"NONE")).then(|| itertools::join(kinds, ","));
    without_effect(options, "mail-type")
}

fn kill_on_bad_exit(options: &mut Options, given: Given<'_>) -> Outcome {
    let value = given
        .value
        .map_or(Ok(1), |value| number(value, "--kill-on-bad-exit"))?;
    set(&mut options.srun.kill_on_bad_exit, Some(value != 0))
}

fn max_wait(options: &mut Options, given: Given<'_>) -> Outcome {
    let seconds = number(given.value.unwrap_or_default(), "--wait")?;
    set(
        &mut options.srun.max_wait,
        (seconds > 0).then(|| Duration::from_secs(seconds)),
    )
}

fn ignore_signals(options: &mut Options, given: Given<'_>) -> Outcome {
    let signals: Option<_> = given
        .value
        .unwrap_or_default()
        .split(',')
        .map(Signal::parse)
        .collect();
    set(
        &mut options.srun.ignored_signals,
        signals.ok_or_else(|| invalid("ignore-signals"))?,
    )
}

fn kill_command(options: &mut Options, given: Given<'_>) -> Outcome {
    let signal = given.value.map_or(Some(Signal::TERM), Signal::parse);
    set(
        &mut options.salloc.kill_command,
        Some(signal.ok_or_else(|| invalid("kill-command"))?),
    )
}
