//! `squeue`.

mod fields;
mod filter;
mod options;
mod order;
mod rows;
mod steps;

use itertools::Itertools;

use super::format::{Catalogue, Format, FormatText};
use super::options::Args;
use super::view::View;
use super::{Context, Outcome, listing};
use crate::base::size::Units;
use crate::release::Rule;
use crate::views::ShownState;
use fields::{CATALOGUE, Value};
use filter::Filter;
pub(super) use options::Opt;

pub fn dated_fields() -> impl Iterator<Item = &'static Rule> {
    CATALOGUE.dated_rows()
}

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    let args = Args::parse(cx, words)?;
    if args.has(Opt::HelpState) {
        cx.print(&ShownState::ALL.iter().map(|state| state.name()).join("\n"));
        return Ok(());
    }
    if args.has(Opt::HelpFormat) {
        cx.print(&CATALOGUE.names(cx.config().release));
        return Ok(());
    }
    let filter = Filter::new(&args)?;
    if args.has(Opt::Steps) {
        return steps::run(&args, &filter).await;
    }
    let format = choose_format(&args, &CATALOGUE, default_format(&args))?;
    listing::print(&args, "slurm_load_jobs error", |mut view| {
        if args.has(Opt::NoConvert) {
            view.units = Units::MEGABYTES;
        }
        view.expands_patterns = args.has(Opt::ExpandPatterns);
        report(&view, &args, &filter, &format)
    })
    .await
}

fn default_format(args: &Args<Opt>) -> &'static str {
    if args.has(Opt::Start) {
        "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"
    } else if args.has(Opt::OnlyJobState) {
        "%.18i %.2t"
    } else if args.has(Opt::Long) {
        "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
    } else {
        "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
    }
}

fn choose_format<F>(
    args: &Args<Opt>,
    catalogue: &Catalogue<F>,
    default: &str,
) -> Outcome<Format<F>> {
    listing::refuse_format_with_long(args)?;
    let cx = args.cx;
    let text = match (args.value(Opt::Format), args.value(Opt::LongFormat)) {
        (Some(_), Some(_)) => {
            return Err(args.error("-O (--Format) is incompatible with -o (--format)"));
        }
        (Some(letters), None) => FormatText::Letters(letters),
        (None, Some(names)) => FormatText::Names(names),
        (None, None) if args.has(Opt::Long) => FormatText::Letters(default),
        (None, None) => match (cx.var("SQUEUE_FORMAT"), cx.var("SQUEUE_FORMAT2")) {
            (None, Some(names)) => FormatText::Names(names),
            (letters, _) => FormatText::Letters(letters.unwrap_or(default)),
        },
    };
    Ok(catalogue.read(cx, text))
}

fn report(
    view: &View,
    args: &Args<Opt>,
    filter: &Filter,
    format: &Format<Value>,
) -> Outcome<String> {
    let mut jobs = filter.candidates(view);
    filter.check_lone_job(view)?;
    jobs.retain(|&job| filter.admits(job));
    view.sort_as_listed(&mut jobs);
    let mut rows = rows::of_jobs(view, jobs, args, filter);
    order::sort(&mut rows, args)?;
    let mut out = String::new();
    if !args.has(Opt::NoHeader) {
        format.heading(&mut out);
    }
    let unfolds_arrays = args.has(Opt::Array);
    for mut row in rows {
        if unfolds_arrays && let Some(tasks) = row.tasks.take() {
            for index in tasks.indices.iter() {
                row.index = Some(index);
                format.line(&mut out, |field| (field.value)(&row));
            }
        } else {
            format.line(&mut out, |field| (field.value)(&row));
        }
    }
    Ok(out)
}
