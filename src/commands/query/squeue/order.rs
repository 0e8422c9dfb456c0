//! The order of jobs in `squeue`.

use super::super::Outcome;
use super::super::options::Args;
use super::super::sort::{Direction, SortBy, SortKey, sort_passes};
use super::fields::CATALOGUE;
use super::options::Opt;
use super::rows::Row;
use crate::base::Time;
use crate::views::NO_VALUE;

/// Slurm accepts these, and does nothing.
const IGNORED_LETTERS: &str = "bcfhnO";
/// These sort by the text of their field.
const TEXT_LETTERS: &str = "BgHIjJPtTuvz";

pub fn sort(rows: &mut [Row], args: &Args<Opt>) -> Outcome {
    let default = if args.has(Opt::Start) { "S" } else { "P,t,-p" };
    // Whatever the order, ties are left in that of their starts.
    sort_by_start(
        rows,
        SortBy {
            letter: 'S',
            direction: Direction::Ascending,
        },
    );
    for pass in sort_passes(args.value(Opt::Sort).unwrap_or(default)) {
        match pass.letter {
            'S' => sort_by_start(rows, pass),
            'N' => sort_known(rows, pass, |row| Some(row.job.nodes().first()?.0.into())),
            'i' => pass.sort(rows, |row| {
                let index = row.index.unwrap_or(NO_VALUE);
                SortKey::Pair(row.job.array_or_job_id().0.into(), index.into())
            }),
            letter if IGNORED_LETTERS.contains(letter) => {}
            letter if TEXT_LETTERS.contains(letter) => {
                if let Some(field) = CATALOGUE.by_letter(args.cx.config().release, letter) {
                    pass.sort(rows, |row| SortKey::Text((field.value)(row)));
                }
            }
            letter => {
                let number = numeric_key(letter).ok_or_else(|| args.error(pass.refusal()))?;
                pass.sort(rows, |row| SortKey::Number(number(row)));
            }
        }
    }
    Ok(())
}

fn sort_by_start(rows: &mut [Row], pass: SortBy) {
    sort_known(rows, pass, |row| row.job.start_time().map(Time::secs));
}

/// Jobs that have no such key come last, and each pass turns their order round.
fn sort_known(rows: &mut [Row], pass: SortBy, key: fn(&Row) -> Option<i64>) {
    rows.sort_by_key(|row| key(row).is_none());
    let (known, unknown) = rows.split_at_mut(rows.partition_point(|row| key(row).is_some()));
    pass.sort(known, |row| SortKey::Number(key(row).unwrap_or(0)));
    unknown.reverse();
}

fn numeric_key(letter: char) -> Option<fn(&Row) -> i64> {
    Some(match letter {
        'C' => |row| row.job.cpus().into(),
        'd' => |row| row.job.shape().tmp_disk_mb as i64,
        'D' => |row| row.job.node_count().into(),
        'e' => |row| {
            row.job
                .end_time()
                .map_or(0, |end| row.view.records.calendar.unix(end))
        },
        'G' => |row| row.job.user().gid.into(),
        'l' => limit_seconds,
        'L' => |row| limit_seconds(row) - row.job.run_seconds() as i64,
        'm' => |row| row.job.min_memory_mb() as i64,
        'M' => |row| row.job.run_seconds() as i64,
        'p' | 'Q' => |row| row.job.priority().into(),
        'U' => |row| row.job.user().uid.into(),
        'V' => |row| row.job.submit_time().secs(),
        _ => return None,
    })
}

fn limit_seconds(row: &Row) -> i64 {
    row.job
        .time_limit()
        .finite()
        .map_or(i64::MAX, |span| span.as_secs() as i64)
}
