//! `scontrol show reservation`.

use super::super::Outcome;
use super::super::view::{View, or_null, shown};
use super::page::{Page, Record};
use crate::base::units::full_clock;
use crate::release::rules;
use crate::views::ReservationInfo;

pub fn reservations(view: &View, name: Option<&str>, page: &mut Page) -> Outcome {
    for reservation in view.reservations() {
        if name.is_none_or(|name| reservation.name == name) {
            page.add(record(view, reservation));
        }
    }
    page.finish("Reservation", name)
}

fn record(view: &View, reservation: ReservationInfo) -> Record {
    let mut lines = vec![
        format!(
            "ReservationName={} StartTime={} EndTime={} Duration={}",
            reservation.name,
            view.date(reservation.start),
            view.date(reservation.end),
            full_clock(reservation.duration_seconds())
        ),
        format!(
            "Nodes={} NodeCnt={} CoreCnt={} Features=(null) PartitionName={} Flags={}",
            or_null(view.hosts(&reservation.nodes)),
            reservation.nodes.len(),
            reservation.core_count(),
            shown(reservation.partition.as_ref(), "(null)"),
            reservation.flags
        ),
    ];
    if let Some(cores) = &reservation.cores {
        lines.push(format!(
            "  NodeName={} CoreIDs={cores}",
            view.hosts(&reservation.nodes)
        ));
    }
    lines.push(match reservation.cpu_count() {
        0 => "TRES=(null)".into(),
        cpus => format!("TRES=cpu={cpus}"),
    });
    if view.has(rules::RESERVATIONS_ADMIT_BY_QOS) {
        lines.push("AllowedPartitions=(null) QOS=(null)".into());
    }
    lines.push(format!(
        "Users={} Groups={} Accounts={} Licenses={} State={} BurstBuffer=(null){}",
        or_null(reservation.users.join(",")),
        or_null(reservation.groups.join(",")),
        or_null(reservation.accounts.join(",")),
        or_null(itertools::join(
            reservation
                .named_licenses()
                .map(|(name, count)| format!("{name}:{count}")),
            ","
        )),
        reservation.state(),
        view.under(rules::POWER_FIELDS, " Watts=n/a")
    ));
    lines.push("MaxStartDelay=(null)".into());
    lines
}
