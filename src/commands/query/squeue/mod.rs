//! `squeue`.

mod fields;
pub(super) mod filter;
mod steps;

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::args::Args;
use super::format::{Format, SortBy, SortKey, sort_passes};
use super::job::{JobView, NO_VALUE, array_id, array_index, in_list_order, task_list};
use super::view::{Units, View, look};
use super::{Context, Outcome, write};
use crate::base::{Bits, Time};
use crate::records::{Job, JobState, Reason};
use crate::release::{Rule, rules};
use fields::{CATALOGUE, Value};
use filter::Filter;

const OPTIONS: &str = "
-A --account|accounts=LIST   only jobs of these accounts
-a --all                     jobs of hidden partitions too
-r --array                   a line for each pending task of an array
-M --clusters|cluster=LIST   this cluster's name, or `all`
   --expand-patterns         fill in the patterns of StdOut, StdErr and StdIn
   --federation              accepted: there is one cluster
-O --Format=FIELDS           Name[:[.]width[suffix]],...
-o --format=FORMAT           %[.][width]letter ...
   --helpFormat|helpformat   list the fields of -O
   --helpstate               list the states of -t
   --hide                    no jobs of hidden partitions
-i --iterate=SECONDS         repeat
-j --jobs[=LIST]             only these jobs
   --json[=PARSER]           not emulated
-L --licenses=LIST           only jobs that ask for these licences
   --local                   accepted: there is one cluster
-l --long                    more columns
   --me                      only your jobs
-n --name=LIST               only jobs of these names
   --noconvert               sizes in megabytes
-w --nodelist|nodes|node=LIST  only jobs on these nodes
-h --noheader                no heading
   --notme                   only the jobs of others
   --only-job-state          only ids and states
-p --partition|partitions=LIST  only jobs of these partitions
-P --priority                a line for each partition of a pending job
-q --qos=LIST                only jobs of these QOS
-R --reservation=LIST        only jobs of these reservations
   --running-over=TIME       only jobs that have run for longer
   --running-under=TIME      only jobs that have run for less
   --sibling|sib             accepted: there is one cluster
-S --sort=LETTERS            such as P,t,-p
   --start                   expected starts of pending jobs
-t --states=LIST             only jobs in these states, or `all`
-s --steps[=LIST]            steps instead of jobs
-u --user|users=LIST         only jobs of these users
   --yaml[=PARSER]           not emulated";

const VARIABLES: [(&str, &str); 11] = [
    ("SQUEUE_ACCOUNT", "account"),
    ("SQUEUE_ALL", "all"),
    ("SQUEUE_ARRAY", "array"),
    ("SQUEUE_LICENSES", "licenses"),
    ("SQUEUE_NAMES", "name"),
    ("SQUEUE_PARTITION", "partition"),
    ("SQUEUE_PRIORITY", "priority"),
    ("SQUEUE_QOS", "qos"),
    ("SQUEUE_SORT", "sort"),
    ("SQUEUE_STATES", "states"),
    ("SQUEUE_USERS", "user"),
];

/// One line: a job, some pending tasks of an array, or one of those.
#[derive(Clone)]
struct Row<'a> {
    it: JobView<'a>,
    job: &'a Job,
    view: &'a View<'a>,
    index: Option<u32>,
    tasks: Option<(Cow<'a, Bits>, Option<u32>)>,
    partition: String,
    /// Tasks that share a line may wait for different reasons.
    reasons: SmallVec<[&'a Reason; 1]>,
    expands_patterns: bool,
}

impl Row<'_> {
    fn reason(&self) -> String {
        itertools::join(&self.reasons, ",")
    }

    fn task_list(&self) -> Option<String> {
        self.tasks
            .as_ref()
            .map(|(tasks, throttle)| task_list(self.view, tasks, *throttle))
    }
}

pub fn dated_rows() -> impl Iterator<Item = &'static Rule> {
    let rules = CATALOGUE.fields.iter().filter_map(|field| field.rule);
    rules.filter(|rule| *rule != rules::POWER_FIELDS)
}

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    let mut args = Args::parse(cx, "squeue", OPTIONS, words)?;
    args.require("only-job-state", rules::FIELDS_OF_23_11)?;
    args.inherit(&VARIABLES);
    if args.has("helpFormat") || args.has("helpstate") {
        cx.print(&if args.has("helpstate") {
            filter::state_names().join("\n")
        } else {
            CATALOGUE.names(cx)
        });
        return Ok(());
    }
    let filter = Filter::new(cx, &args)?;
    if args.has("steps") {
        return steps::run(cx, &args, &filter).await;
    }
    let default = match () {
        () if args.has("start") => "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R",
        () if args.has("only-job-state") => "%.18i %.2t",
        () if args.has("long") => "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R",
        () => "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R",
    };
    let format = choose_format(cx, &args, &CATALOGUE, default)?;
    let report = |mut view: View| {
        view.units = if args.has("noconvert") {
            Units::MEGABYTES
        } else {
            Units::Exact
        };
        report(&view, &args, &filter, &format)
    };
    args.repeat(async || {
        look(cx, "slurm_load_jobs error", report)
            .await
            .map(|text| write(cx, &text))
    })
    .await
}

fn choose_format<F>(
    cx: &Context,
    args: &Args,
    catalogue: &super::format::Catalogue<F>,
    default: &str,
) -> Outcome<Format<F>> {
    args.check_one_format()?;
    let inherited = |name| cx.var(name).filter(|_| !args.has("long"));
    Ok(match (args.value("format"), args.value("Format")) {
        (Some(_), Some(_)) => {
            return Err(args.error("-O (--Format) is incompatible with -o (--format)"));
        }
        (Some(short), None) => catalogue.short(cx, short),
        (None, Some(long)) => catalogue.long(cx, long),
        (None, None) => match (inherited("SQUEUE_FORMAT"), inherited("SQUEUE_FORMAT2")) {
            (None, Some(long)) => catalogue.long(cx, long),
            (short, _) => catalogue.short(cx, short.unwrap_or(default)),
        },
    })
}

fn report(view: &View, args: &Args, filter: &Filter, format: &Format<Value>) -> Outcome<String> {
    let mut jobs = filter.candidates(view, true)?;
    jobs.retain(|job| filter.admits(JobView { view, job }));
    in_list_order(view, &mut jobs);
    let mut rows: Vec<Row> = jobs
        .into_iter()
        .flat_map(|job| rows_of(JobView { view, job }, args, filter))
        .collect();
    if !args.has("array") {
        fold_pending_tasks(&mut rows);
    }
    sort(&mut rows, args)?;
    let mut out = String::new();
    if !args.has("noheader") {
        format.heading(&mut out);
    }
    for mut row in rows {
        let unfolded = row.tasks.take_if(|_| args.has("array"));
        let indices = unfolded.map_or(vec![row.index], |(tasks, _)| {
            tasks.iter().map(Some).collect()
        });
        for index in indices {
            row.index = index;
            format.line(&mut out, |field| (field.value)(&row));
        }
    }
    Ok(out)
}

fn rows_of<'a>(it: JobView<'a>, args: &Args, filter: &Filter) -> Vec<Row<'a>> {
    let JobView { view, job } = it;
    let (mut index, mut tasks) = (
        array_index(job),
        it.pending_tasks()
            .map(|all| (Cow::Borrowed(all), it.throttle())),
    );
    if let Some((pending, wanted)) = it.pending_tasks().zip(filter.wanted_tasks(job.id)) {
        let both = pending.intersection(&wanted);
        (index, tasks) = if both.len() == 1 {
            (both.first(), None)
        } else {
            (None, Some((Cow::Owned(both), None)))
        };
    }
    let all = view.records.partition_names(job);
    let partitions: Vec<&str> = if args.has("priority") {
        all.split(',').collect()
    } else {
        vec![&all]
    };
    let expands_patterns = args.has("expand-patterns");
    let row = |name: &str| Row {
        it,
        job,
        view,
        index,
        tasks: tasks.clone(),
        partition: name.into(),
        reasons: smallvec![&job.reason],
        expands_patterns,
    };
    partitions
        .into_iter()
        .filter(|names| filter.admits_partitions(names))
        .map(row)
        .collect()
}

/// Pending tasks that have records of their own are shown in one line with the rest of their array.
fn fold_pending_tasks(rows: &mut Vec<Row>) {
    let key = |row: &Row| {
        (
            array_id(row.job),
            row.job.terms.name.clone(),
            row.partition.clone(),
        )
    };
    let folded = rows.iter().filter(|row| row.tasks.is_some());
    let mut joining: FxHashMap<_, Vec<(u32, &Job)>> =
        folded.map(|row| (key(row), Vec::new())).collect();
    rows.retain(|row| {
        let index = row.index.filter(|_| row.job.state == JobState::Pending);
        let group = index.and_then(|_| joining.get_mut(&key(row)));
        group
            .zip(index)
            .map(|(group, index)| group.push((index, row.job)))
            .is_none()
    });
    for row in rows.iter_mut().filter(|row| row.tasks.is_some()) {
        for (index, job) in &joining[&key(row)] {
            if let Some((tasks, throttle)) = &mut row.tasks {
                tasks.to_mut().insert(*index);
                *throttle = None;
            }
            if !row.reasons.contains(&&job.reason) {
                row.reasons.push(&job.reason);
            }
        }
    }
}

fn sort(rows: &mut [Row], args: &Args) -> Outcome {
    let order = args
        .value("sort")
        .unwrap_or(if args.has("start") { "S" } else { "P,t,-p" });
    // Whatever the order, ties are left in that of their starts.
    for pass in [SortBy {
        letter: 'S',
        sign: '+',
    }]
    .into_iter()
    .chain(sort_passes(order))
    {
        if pass.letter == 'S' {
            sort_known(rows, pass, |row| row.it.start().map(Time::secs));
        } else if pass.letter == 'N' {
            sort_known(rows, pass, |row| {
                row.it.nodes().first().map(|node| node.0.into())
            });
        } else if "bcfhnO".contains(pass.letter) {
            // Slurm accepts these, and does nothing.
        } else if "BCdDegGHiIjJlLmMpPQtTuUvVz".contains(pass.letter) {
            pass.sort(rows, |row| sort_key(row, pass.letter));
        } else {
            return Err(args.error(format!("Invalid sort specification: {}", pass.letter)));
        }
    }
    Ok(())
}

/// Jobs that have no such key come last, and each pass turns their order round.
fn sort_known(rows: &mut [Row], pass: SortBy, key: fn(&Row) -> Option<i64>) {
    rows.sort_by_key(|row| key(row).is_none());
    let (known, unknown) = rows.split_at_mut(rows.partition_point(|row| key(row).is_some()));
    pass.sort(known, |row| SortKey::Number(key(row).unwrap_or(0), 0));
    unknown.reverse();
}

fn sort_key(row: &Row, letter: char) -> SortKey {
    let Row { it, job, view, .. } = *row;
    let limit = || {
        job.time_limit
            .finite()
            .map_or(i64::MAX, |span| span.as_secs() as i64)
    };
    let number = match letter {
        'i' => {
            return SortKey::Number(array_id(job).0.into(), row.index.unwrap_or(NO_VALUE).into());
        }
        'C' => it.cpus().into(),
        'd' => it.shape().tmp_disk_mb as i64,
        'D' => it.node_count().into(),
        'e' => it.end().map_or(0, |end| view.records.calendar.unix(end)),
        'G' => job.spec.user.gid.into(),
        'l' => limit(),
        'L' => limit() - job.elapsed(view.now) as i64,
        'm' => it.min_memory().0 as i64,
        'M' => job.elapsed(view.now) as i64,
        'p' | 'Q' => job.priority.into(),
        'U' => job.spec.user.uid.into(),
        'V' => job.submit.secs(),
        _ => {
            return SortKey::Text(
                CATALOGUE
                    .by_letter(view.cx, letter)
                    .map_or_else(String::new, |it| (it.value)(row)),
            );
        }
    };
    SortKey::Number(number, 0)
}
