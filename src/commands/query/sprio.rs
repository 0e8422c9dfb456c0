//! `sprio`: what the priorities of pending jobs are made of.

use super::format::{Catalogue, Field, FormatText};
use super::options::{Args, options};
use super::sort::{SortKey, sort_passes};
use super::view::{View, print_report};
use super::{Context, Outcome};
use crate::views::{Factors, JobInfo, PriorityInfo};

options! {
    "sprio";
    Clusters => short('M', "clusters|cluster").takes("LIST").does("this cluster's name, or `all`"),
    Format => short('o', "format").takes("FORMAT").does("%[.][width]letter ..."),
    Jobs => short('j', "jobs").may_take("LIST").does("only these jobs"),
    Local => long("local").does("accepted: there is one cluster"),
    Long => short('l', "long").does("every factor"),
    NoHeader => short('h', "noheader").does("no heading"),
    Norm => short('n', "norm").not_emulated(),
    Partition => short('p', "partition").takes("LIST").does("only these partitions"),
    Sort => short('S', "sort").takes("LETTERS").does("such as r,-Y"),
    User => short('u', "user|users").takes("LIST").does("only jobs of these users"),
    Weights => short('w', "weights").does("the weights instead of jobs"),
}

enum Row<'a> {
    Job(PriorityInfo<'a>),
    Weights(Factors),
}

impl Row<'_> {
    /// Blank for the weights.
    fn of_job(&self, value: fn(&PriorityInfo) -> String) -> String {
        match self {
            Self::Job(priority) => value(priority),
            Self::Weights(_) => String::new(),
        }
    }

    fn factor(&self, pick: fn(&Factors) -> f64) -> String {
        let (Self::Job(PriorityInfo { factors, .. }) | Self::Weights(factors)) = self;
        format!("{:.0}", pick(factors))
    }

    fn id(&self) -> String {
        match self {
            Self::Job(priority) => priority.job.id().to_string(),
            Self::Weights(_) => "Weights".into(),
        }
    }
}

type Value = fn(&Row) -> String;

const fn field(letter: char, heading: &'static str, value: Value) -> Field<Value> {
    Field::new(letter, "", heading, value)
}

const CATALOGUE: Catalogue<Value> = Catalogue {
    command: "sprio",
    bad_letter: "sprio: error: Invalid job format specification: ",
    bad_name: "",
    fields: FIELDS,
};

#[rustfmt::skip]
const FIELDS: &[Field<Value>] = &[
    field('A', "AGE", |r| r.factor(|f| f.age)),
    field('B', "ASSOC", |_| "0".into()),
    field('F', "FAIRSHARE", |r| r.factor(|f| f.fair_share)),
    field('i', "JOBID", |r| r.id()),
    field('J', "JOBSIZE", |r| r.factor(|f| f.job_size)),
    field('n', "QOSNAME", |r| r.of_job(|p| p.job.qos().into())),
    field('N', "NICE", |r| r.of_job(|p| p.job.nice().to_string())),
    field('o', "ACCOUNT", |r| r.of_job(|p| p.job.account().into())),
    field('P', "PARTITION", |r| r.factor(|f| f.partition)),
    field('Q', "QOS", |r| r.factor(|f| f.qos)),
    field('r', "PARTITION", |r| r.of_job(|p| p.partition.into())),
    field('S', "SITE", |r| u8::from(matches!(r, Row::Weights(_))).to_string()),
    field('T', "TRES", |_| String::new()),
    field('u', "USER", |r| r.of_job(|p| p.job.user().name.clone())),
    field('Y', "PRIORITY", |r| r.of_job(|p| p.priority.to_string())),
];

const LONG: &str =
    "%.15i %9r %.8u %.8o %.10Y %.10S %.10A %.10B %.10F %.10J %.10P %.10n %.10Q %.11N %.20T";

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    let args = Args::parse(cx, words)?;
    args.cluster_line(Opt::Clusters)?;
    if !cx.config().settings.priority.multifactor {
        return Err(
            "You are not running a supported priority plugin\n(priority/basic).\n\
                    Only 'priority/multifactor' is supported."
                .into(),
        );
    }
    let failure = "Couldn't get priority factors from controller";
    print_report(cx, failure, |view| report(&view, &args)).await
}

/// Without `--long`, only the factors that have a weight get a column.
fn default_format(view: &View, args: &Args<Opt>) -> String {
    if args.has(Opt::Long) {
        return LONG.into();
    }
    let user = if args.has(Opt::User) { "%.8u " } else { "" };
    let mut format = format!("%.15i %9r {user}%.10Y %.10S");
    let weights = view.priority_weights();
    for (weight, column) in [
        (weights.age, " %.10A"),
        (weights.fair_share, " %.10F"),
        (weights.job_size, " %.10J"),
        (weights.partition, " %.10P"),
        (weights.qos, " %.10Q"),
    ] {
        if weight > 0.0 {
            format += column;
        }
    }
    format
}

fn report(view: &View, args: &Args<Opt>) -> Outcome<String> {
    let default = default_format(view, args);
    let letters = args.value(Opt::Format).unwrap_or(&default);
    let format = CATALOGUE.read(view.cx, FormatText::Letters(letters));
    let mut rows = if args.has(Opt::Weights) {
        vec![Row::Weights(view.priority_weights())]
    } else {
        job_rows(view, args)
    };
    if rows.is_empty() && (args.has(Opt::Jobs) || args.has(Opt::User)) {
        return Ok("Unable to find jobs matching user/id(s) specified\n".into());
    }
    for pass in sort_passes(&args.value(Opt::Sort).unwrap_or("i").replace('y', "Y")) {
        let field = CATALOGUE.by_letter(view.config.release, pass.letter);
        let field = field.ok_or_else(|| args.error(pass.refusal()))?;
        pass.sort(&mut rows, |row| {
            let text = (field.value)(row);
            text.parse().map_or(SortKey::Text(text), SortKey::Number)
        });
    }
    let mut out = String::new();
    if !args.has(Opt::NoHeader) {
        format.heading(&mut out);
    }
    for row in &rows {
        format.line(&mut out, |field| (field.value)(row));
    }
    Ok(out)
}

fn job_rows<'a>(view: &'a View, args: &Args<Opt>) -> Vec<Row<'a>> {
    let ids = args.operands.first().copied().or(args.value(Opt::Jobs));
    let users = args.names(Opt::User);
    let partitions = args.names(Opt::Partition);
    let is_wanted = |job: JobInfo| {
        ids.is_none_or(|ids| ids.split(',').any(|id| id.parse() == Ok(job.id().0)))
            && users.admit_user(job.user())
    };
    view.jobs(is_wanted)
        .into_iter()
        .flat_map(JobInfo::priorities)
        .filter(|priority| partitions.admit(priority.partition))
        .map(Row::Job)
        .collect()
}
