//! `sprio`: what the priorities of pending jobs are made of.

use itertools::Itertools;

use super::args::Args;
use super::format::{Catalogue, Field, SortKey, sort_passes};
use super::view::{View, look};
use super::{Context, Outcome, write};
use crate::records::{Job, JobState};
use crate::schedule::priority;

const OPTIONS: &str = "
-M --clusters|cluster=LIST   this cluster's name, or `all`
-o --format=FORMAT           %[.][width]letter ...
-j --jobs[=LIST]             only these jobs
   --local                   accepted: there is one cluster
-l --long                    every factor
-h --noheader                no heading
-n --norm                    not emulated
-p --partition=LIST          only these partitions
-S --sort=LETTERS            such as r,-Y
-u --user|users=LIST         only jobs of these users
-w --weights                 the weights instead of jobs";

/// A job in one of its partitions or, without a job, the weights.
struct Row<'a> {
    job: Option<&'a Job>,
    partition: &'a str,
    priority: u32,
    /// Age, job size, partition, QOS and fair share.
    factors: [f64; 5],
}

impl Row<'_> {
    fn of_job(&self, value: fn(&Job) -> String) -> String {
        self.job.map(value).unwrap_or_default()
    }

    fn factor(&self, place: usize) -> String {
        format!("{:.0}", self.factors[place])
    }
}

type Value = fn(&Row) -> String;

const fn field(letter: char, heading: &'static str, value: Value) -> Field<Value> {
    Field::new(letter, "", heading, value)
}

const CATALOGUE: Catalogue<Value> = Catalogue {
    bad_letter: "sprio: error: Invalid job format specification: ",
    bad_name: "",
    fields: &[
        field('A', "AGE", |row| row.factor(0)),
        field('B', "ASSOC", |_| "0".into()),
        field('F', "FAIRSHARE", |row| row.factor(4)),
        field('i', "JOBID", |row| {
            row.job.map_or("Weights".into(), |job| job.id.to_string())
        }),
        field('J', "JOBSIZE", |row| row.factor(1)),
        field('n', "QOSNAME", |row| {
            row.of_job(|job| job.terms.qos.clone())
        }),
        field('N', "NICE", |row| {
            row.of_job(|job| job.terms.nice.to_string())
        }),
        field('o', "ACCOUNT", |row| {
            row.of_job(|job| job.terms.account.clone())
        }),
        field('P', "PARTITION", |row| row.factor(2)),
        field('Q', "QOS", |row| row.factor(3)),
        field('r', "PARTITION", |row| row.partition.into()),
        field('S', "SITE", |row| u8::from(row.job.is_none()).to_string()),
        field('T', "TRES", |_| String::new()),
        field('u', "USER", |row| {
            row.of_job(|job| job.spec.user.name.clone())
        }),
        field('Y', "PRIORITY", |row| {
            row.job
                .map(|_| row.priority.to_string())
                .unwrap_or_default()
        }),
    ],
};

const LONG: &str =
    "%.15i %9r %.8u %.8o %.10Y %.10S %.10A %.10B %.10F %.10J %.10P %.10n %.10Q %.11N %.20T";

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    let args = Args::parse(cx, "sprio", OPTIONS, words)?;
    args.cluster_line()?;
    if !cx.config().settings.priority.multifactor {
        return Err(
            "You are not running a supported priority plugin\n(priority/basic).\n\
                    Only 'priority/multifactor' is supported."
                .into(),
        );
    }
    look(
        cx,
        "Couldn't get priority factors from controller",
        |view| report(&view, &args),
    )
    .await
    .map(|text| write(cx, &text))
}

fn report(view: &View, args: &Args) -> Outcome<String> {
    let own = &view.config.settings.priority;
    let weights = [
        own.weight_age,
        own.weight_job_size,
        own.weight_partition,
        own.weight_qos,
        own.weight_fairshare,
    ];
    let weighed = [
        (0, " %.10A"),
        (4, " %.10F"),
        (1, " %.10J"),
        (2, " %.10P"),
        (3, " %.10Q"),
    ];
    let weighed = weighed
        .iter()
        .filter(|(place, _)| weights[*place] > 0)
        .map(|(_, column)| column)
        .join("");
    let default = format!(
        "%.15i %9r {}%.10Y %.10S{weighed}",
        if args.has("user") { "%.8u " } else { "" }
    );
    let format = CATALOGUE.short(
        view.cx,
        args.value("format")
            .unwrap_or(if args.has("long") { LONG } else { &default }),
    );
    let mut rows = match args.has("weights") {
        true => vec![Row {
            job: None,
            partition: "",
            priority: 0,
            factors: weights.map(f64::from),
        }],
        false => rows(view, args),
    };
    if rows.is_empty() && (args.has("jobs") || args.has("user")) {
        return Ok("Unable to find jobs matching user/id(s) specified\n".into());
    }
    for pass in sort_passes(&args.value("sort").unwrap_or("i").replace('y', "Y")) {
        let field = CATALOGUE.by_letter(view.cx, pass.letter);
        let field = field
            .ok_or_else(|| args.error(format!("Invalid sort specification: {}", pass.letter)))?;
        let key = |text: String| {
            text.parse()
                .map_or(SortKey::Text(text), |number| SortKey::Number(number, 0))
        };
        pass.sort(&mut rows, |row| key((field.value)(row)));
    }
    let mut out = String::new();
    if !args.has("noheader") {
        format.heading(&mut out);
    }
    rows.iter()
        .for_each(|row| format.line(&mut out, |field| (field.value)(row)));
    Ok(out)
}

/// Jobs that are held or not yet eligible have no factors.
fn rows<'a>(view: &View<'a>, args: &Args) -> Vec<Row<'a>> {
    let records = view.records;
    let ids = args.operands.first().copied().or(args.value("jobs"));
    let is_shown = |job: &Job| {
        job.state == JobState::Pending
            && job.priority > 0
            && job.eligible.is_some_and(|time| time <= view.now)
            && ids.is_none_or(|ids| ids.split(',').any(|id| id.parse() == Ok(job.id.0)))
            && args.names("user").admit_user(&job.spec.user)
    };
    let slots = |job: &'a Job| (0..job.terms.partitions.len()).map(move |slot| (job, slot));
    let row = |(job, slot): (&'a Job, usize)| {
        let [age, size, partition, qos] = priority::factors(job, slot, records, view.now);
        Some(Row {
            job: Some(job),
            partition: &records.partitions[job.terms.partitions[slot]].name,
            priority: priority::multifactor(job, slot, records, view.now)?,
            factors: [age, size, partition, qos, 0.0],
        })
    };
    let all = records
        .jobs
        .select(is_shown)
        .into_iter()
        .flat_map(slots)
        .filter_map(row);
    all.filter(|row| args.names("partition").admit(row.partition))
        .collect()
}
