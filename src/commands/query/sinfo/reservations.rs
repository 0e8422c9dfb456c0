//! `sinfo --reservation`.

use super::super::options::Args;
use super::super::view::View;
use super::LEAST_NAME_WIDTH;
use super::options::Opt;
use crate::base::units::full_clock;

const HEADINGS: [&str; 6] = [
    "RESV_NAME",
    "STATE",
    "START_TIME",
    "END_TIME",
    "DURATION",
    "NODELIST",
];

pub fn report(view: &View, args: &Args<Opt>) -> String {
    let Some(longest) = view.reservations().map(|own| own.name.len()).max() else {
        return "No reservations in the system\n".into();
    };
    let width = longest.max(LEAST_NAME_WIDTH);
    let line = |[name, state, start, end, span, nodes]: [&str; 6]| {
        format!("{name:width$}  {state:>8}  {start:>19}  {end:>19}  {span:>11}  {nodes}\n")
    };
    let mut out = String::new();
    if !args.has(Opt::NoHeader) {
        out += &line(HEADINGS);
    }
    for reservation in view.reservations() {
        out += &line([
            &reservation.name,
            &reservation.state().to_string(),
            &view.date(reservation.start),
            &view.date(reservation.end),
            &full_clock(reservation.duration_seconds()),
            &view.hosts(&reservation.nodes),
        ]);
    }
    out
}
