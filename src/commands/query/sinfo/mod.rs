//! `sinfo`.

mod fields;
mod filter;
mod groups;
mod options;
mod order;
mod reservations;
mod states;

use super::format::{Format, FormatText};
use super::options::Args;
use super::view::View;
use super::{Context, Outcome, listing};
use crate::release::{Rule, rules};
use fields::{CATALOGUE, Group, Value};
use options::Opt;
use states::States;

/// The least width of a column that is fitted to its names.
const LEAST_NAME_WIDTH: usize = 9;

pub fn dated_fields() -> impl Iterator<Item = &'static Rule> {
    CATALOGUE.dated_rows()
}

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    let args = Args::parse(cx, words)?;
    if args.has(Opt::HelpFormat) {
        cx.print(&CATALOGUE.names(cx.config().release));
        return Ok(());
    }
    listing::refuse_format_with_long(&args)?;
    if args.has(Opt::All) && args.has(Opt::Partition) {
        return Err(args
            .error("Conflicting options, -a and -p, specified. Please choose one or the other."));
    }
    let states = States::read(&args)?;
    listing::print(&args, "slurm_load_partitions", |view| {
        if args.has(Opt::Reservation) {
            Ok(reservations::report(&view, &args))
        } else {
            report(&view, &args, states.as_ref())
        }
    })
    .await
}

fn report(view: &View, args: &Args<Opt>, states: Option<&States>) -> Outcome<String> {
    let given = given_format(args);
    let default = default_format(view, args);
    let mut format = CATALOGUE.read(view.cx, given.unwrap_or(FormatText::Letters(&default)));
    let nodes = filter::admitted_nodes(view, args, states)?;
    let mut groups = groups::of_nodes(view, args, &nodes, &format);
    order::sort(&mut groups, args);
    if given.is_none() {
        fit_names(&mut format, &groups, args);
    }
    let mut out = String::new();
    if !args.has(Opt::NoHeader) {
        format.heading(&mut out);
    }
    for group in &groups {
        format.line(&mut out, |field| field.value.of(group));
    }
    Ok(out)
}

/// `SINFO_FORMAT` yields to any option that has a format of its own.
fn given_format<'a>(args: &Args<'a, Opt>) -> Option<FormatText<'a>> {
    if let Some(names) = args.value(Opt::LongFormat) {
        return Some(FormatText::Names(names));
    }
    if let Some(letters) = args.value(Opt::Format) {
        return Some(FormatText::Letters(letters));
    }
    match args.last_of(&[Opt::Summarize, Opt::Node, Opt::ListReasons, Opt::Long]) {
        Some(_) => None,
        None => args.cx.var("SINFO_FORMAT").map(FormatText::Letters),
    }
}

fn default_format(view: &View, args: &Args<Opt>) -> String {
    let reservation = view.under(rules::SINFO_LONG_SHOWS_RESERVATION, "%.11i ");
    let by_partition = format!("%9P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T {reservation}%N");
    let (usual, long) = if args.has(Opt::Summarize) {
        return "%9P %.5a %.10l %.16F %N".into();
    } else if args.has(Opt::Node) {
        (
            "%N %.6D %.9P %6t",
            "%N %.6D %.9P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E",
        )
    } else if args.has(Opt::ListReasons) {
        ("%20E %9u %19H %N", "%20E %12U %19H %6t %N")
    } else {
        ("%9P %.5a %.10l %.6D %.6t %N", by_partition.as_str())
    };
    if args.has(Opt::Long) {
        long.into()
    } else {
        usual.into()
    }
}

/// A default format is as wide as the longest partition name and, under `-N`, node name.
fn fit_names(format: &mut Format<Value>, groups: &[Group], args: &Args<Opt>) {
    for column in &mut format.columns {
        if let Some(field) = column.field
            && (field.letter == 'P' || (field.letter == 'N' && args.has(Opt::Node)))
        {
            let widths = groups.iter().map(|group| field.value.of(group).len());
            column.width = widths.fold(LEAST_NAME_WIDTH, usize::max);
        }
    }
}
