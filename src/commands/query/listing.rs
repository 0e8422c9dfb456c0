//! What `squeue` and `sinfo` do alike: repeating a listing, and the lines before it.

use std::time::Duration;

use super::Outcome;
use super::options::{Args, Options};
use super::view::{View, ctime, print_report};
use crate::release::rules;

/// The options that both commands have.
pub trait ListingOptions: Options {
    const CLUSTERS: Self;
    const FORMAT: Self;
    const ITERATE: Self;
    const LONG: Self;
    const NO_HEADER: Self;
}

pub fn refuse_format_with_long<O: ListingOptions>(args: &Args<O>) -> Outcome {
    let release = args.cx.config().release;
    if args.has(O::FORMAT) && args.has(O::LONG) && release.has(rules::FORMAT_EXCLUDES_LONG) {
        return Err(args.fatal(
            "Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry.",
        ));
    }
    Ok(())
}

/// Prints `report` once, or every `--iterate` seconds. If the controller does not answer, `failure`
/// precedes the reason.
pub async fn print<O: ListingOptions>(
    args: &Args<'_, O>,
    failure: &str,
    report: impl Fn(View) -> Outcome<String>,
) -> Outcome {
    let cx = args.cx;
    let period = read_period(args)?;
    let cluster_line = args.cluster_line(O::CLUSTERS)?;
    loop {
        if !args.has(O::NO_HEADER) {
            if period.is_some() || args.has(O::LONG) || args.is_verbose {
                cx.print(&ctime(cx.link.calendar(), cx.link.now()));
            }
            if let Some(line) = &cluster_line {
                cx.print(line);
            }
        }
        print_report(cx, failure, &report).await?;
        let Some(period) = period else { return Ok(()) };
        cx.print("");
        cx.link.pause(period).await;
    }
}

fn read_period<O: ListingOptions>(args: &Args<O>) -> Outcome<Option<Duration>> {
    let Some(text) = args.value(O::ITERATE) else {
        return Ok(None);
    };
    match text.parse() {
        Ok(seconds @ 1..) => Ok(Some(Duration::from_secs(seconds))),
        _ => Err(args.error(format!("--iterate={text}\n"))),
    }
}
