//! `sprio`: what the priorities of pending jobs are made of.

use itertools::Itertools;

use super::format::{Catalogue, Field, FormatText};
use super::options::{Args, options};
use super::sort::{SortKey, sort_passes};
use super::view::{View, print_report};
use super::{Context, Outcome};
use crate::release::rules;
use crate::schedule::priority::Factors;
use crate::views::{JobInfo, PriorityInfo};

options! {
    "sprio";
    Clusters => short('M', "clusters|cluster").takes("LIST").does("this cluster's name, or `all`"),
    Format => short('o', "format").takes("FORMAT").does("%[.][width]letter ..."),
    Jobs => short('j', "jobs").may_take("LIST").does("only these jobs"),
    Local => long("local").does("accepted: there is one cluster"),
    Long => short('l', "long").does("every factor"),
    NoHeader => short('h', "noheader").does("no heading"),
    Norm => short('n', "norm").does("factors from 0 to 1, without their weights"),
    Partition => short('p', "partition").takes("LIST").does("only these partitions"),
    Sort => short('S', "sort").takes("LETTERS").does("such as r,-Y"),
    User => short('u', "user|users").takes("LIST").does("only jobs of these users"),
    Weights => short('w', "weights").does("the weights instead of jobs"),
}

enum Row<'a> {
    Job(Box<PriorityInfo<'a>>),
    /// With `PriorityWeightTRES` as it was written.
    Weights(Factors, String),
}

impl Row<'_> {
    /// Blank for the weights.
    fn of_job(&self, value: fn(&PriorityInfo) -> String) -> String {
        match self {
            Self::Job(priority) => value(priority),
            Self::Weights(..) => String::new(),
        }
    }

    fn factor(&self, pick: fn(&Factors) -> f64) -> String {
        match self {
            Self::Job(priority) => format!("{:.0}", pick(&priority.weighted)),
            Self::Weights(weights, _) => format!("{:.0}", pick(weights)),
        }
    }

    fn normalized(&self, pick: fn(&Factors) -> f64) -> String {
        match self {
            Self::Job(priority) => format!("{:.7}", pick(&priority.factors)),
            Self::Weights(..) => self.factor(pick),
        }
    }

    /// Only the resources that the job asks for.
    fn tres(&self, pick: for<'p> fn(&'p PriorityInfo) -> &'p Factors, decimals: usize) -> String {
        match self {
            Self::Job(priority) => pick(priority)
                .tres
                .iter()
                .filter(|(_, part)| *part != 0.0)
                .map(|(resource, part)| format!("{resource}={part:.decimals$}"))
                .join(","),
            Self::Weights(_, written) => written.clone(),
        }
    }

    fn site_factor(&self) -> String {
        match self {
            Self::Job(priority) => priority.site_factor.to_string(),
            Self::Weights(..) => "1".into(),
        }
    }

    fn id(&self) -> String {
        match self {
            Self::Job(priority) => priority.job.id().to_string(),
            Self::Weights(..) => "Weights".into(),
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
    field('B', "ASSOC", |r| r.factor(|f| f.association)),
    field('F', "FAIRSHARE", |r| r.factor(|f| f.fair_share)),
    field('i', "JOBID", |r| r.id()),
    field('J', "JOBSIZE", |r| r.factor(|f| f.job_size)),
    field('n', "QOSNAME", |r| r.of_job(|p| p.job.qos().into())),
    field('N', "NICE", |r| r.of_job(|p| p.job.nice().to_string())),
    field('o', "ACCOUNT", |r| r.of_job(|p| p.job.account().into())),
    field('P', "PARTITION", |r| r.factor(|f| f.partition)),
    field('Q', "QOS", |r| r.factor(|f| f.qos)),
    field('r', "PARTITION", |r| r.of_job(|p| p.partition.into())),
    field('S', "SITE", |r| r.site_factor()),
    field('T', "TRES", |r| r.tres(|p| &p.weighted, 0)),
    field('a', "AGE", |r| r.normalized(|f| f.age)),
    field('b', "ASSOC", |r| r.normalized(|f| f.association)),
    field('f', "FAIRSHARE", |r| r.normalized(|f| f.fair_share)),
    field('j', "JOBSIZE", |r| r.normalized(|f| f.job_size)),
    field('p', "PARTITION", |r| r.normalized(|f| f.partition)),
    field('q', "QOS", |r| r.normalized(|f| f.qos)),
    field('t', "TRES", |r| r.tres(|p| &p.factors, 2)),
    field('y', "PRIORITY", |r| {
        r.of_job(|p| format!("{:.14}", f64::from(p.priority) / f64::from(u32::MAX)))
    }),
    field('u', "USER", |r| r.of_job(|p| p.job.user().name.clone())),
    field('Y', "PRIORITY", |r| r.of_job(|p| p.priority.to_string())),
];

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
    let is_long = args.has(Opt::Long);
    let names_account = is_long && view.has(rules::SPRIO_LONG_NAMES_ACCOUNT);
    let weights = view.priority_weights();
    // Whether a column is shown, its format, and the one that it has under `--norm`.
    let columns = [
        (true, "%.15i %9r", "%.15i %9r"),
        (is_long || args.has(Opt::User), " %.8u", " %.8u"),
        (names_account, " %.8o", ""),
        (true, " %.10Y %.10S", " %10y"),
        (is_long || weights.age > 0.0, " %.10A", " %10a"),
        (is_long || weights.association > 0.0, " %.10B", " %10b"),
        (is_long || weights.fair_share > 0.0, " %.10F", " %10f"),
        (is_long || weights.job_size > 0.0, " %.10J", " %10j"),
        (is_long || weights.partition > 0.0, " %.10P", " %10p"),
        (names_account, " %.10n", ""),
        (is_long || weights.qos > 0.0, " %.10Q", " %10q"),
        (is_long, " %.11N", ""),
        (is_long || !weights.tres.is_empty(), " %.20T", " %20t"),
    ];
    let mut format = String::new();
    for (is_shown, weighted, normalized) in columns {
        if is_shown {
            format += if args.has(Opt::Norm) {
                normalized
            } else {
                weighted
            };
        }
    }
    format
}

fn report(view: &View, args: &Args<Opt>) -> Outcome<String> {
    let default = default_format(view, args);
    let letters = args.value(Opt::Format).unwrap_or(&default);
    let format = CATALOGUE.read(view.cx, FormatText::Letters(letters));
    let mut rows = if args.has(Opt::Weights) {
        vec![Row::Weights(
            view.priority_weights(),
            view.config.settings.priority.weight_tres.text.clone(),
        )]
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
        .map(|priority| Row::Job(Box::new(priority)))
        .collect()
}
