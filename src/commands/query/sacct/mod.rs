//! `sacct`. It asks the database, so it answers even when the controller does not.

mod columns;
mod fields;
mod options;
mod period;
mod row;
mod select;

use itertools::Itertools;

use super::job::task_list;
use super::options::Args;
use super::table::{Column, Table};
use super::view::View;
use super::{Context, Outcome, write};
use crate::base::size::Units;
use crate::views::AccountedJob;
use fields::Field;
pub(super) use fields::dated_fields;
pub(super) use options::Opt;
use row::Row;
use select::Selection;

pub fn run(cx: &Context, words: &[String]) -> Outcome {
    let args = Args::parse(cx, words)?;
    let units = read_units(&args)?;
    if args.has(Opt::HelpFormat) {
        let names = fields::known(cx.config().release).map(|field| format!("{:20}", field.name));
        for mut line in &names.chunks(4) {
            cx.print(&line.join(""));
        }
        return Ok(());
    }
    let text = cx.read_database(|records| {
        let mut view = View::new(cx, records);
        view.units = units;
        view.expands_patterns = args.has(Opt::ExpandPatterns);
        report(&view, &args)
    })?;
    write(cx, &text);
    Ok(())
}

fn report(view: &View, args: &Args<Opt>) -> Outcome<String> {
    let selection = Selection::new(view, args)?;
    let (fields, columns): (Vec<&Field>, Vec<Column>) = columns::read(args)?.into_iter().unzip();
    if let Some(field) = fields.iter().find(|field| !field.is_emulated(view.config)) {
        view.cx
            .not_emulated(&format!("sacct: the field {}", field.name));
    }
    let mut table = Table::start(args, columns);
    let mut add = |row: Row| table.row(fields.iter().map(|field| field.of(&row)));
    let cut_to = args.has(Opt::Truncate).then_some(selection.period);
    for accounted in selection.jobs(view) {
        if selection.shows_job(accounted) {
            for row in job_rows(view, args, accounted) {
                add(row.cut(cut_to));
            }
        }
        if args.has(Opt::Allocations) {
            continue;
        }
        for step in accounted
            .steps()
            .filter(|step| selection.shows_step(step.step))
        {
            add(Row::of_step(view, accounted, step).cut(cut_to));
        }
    }
    Ok(table.text)
}

/// The pending tasks of an array share a row, unless `--array` is given.
fn job_rows<'a>(view: &'a View, args: &Args<Opt>, accounted: AccountedJob<'a>) -> Vec<Row<'a>> {
    let job = accounted.job;
    let row = Row::of_job(view, accounted);
    let with_tasks = |tasks: String| Row {
        id: format!("{}_{tasks}", job.id()),
        ..row.clone()
    };
    match job.array_pending_tasks() {
        Some(tasks) if args.has(Opt::Array) => tasks
            .iter()
            .map(|index| with_tasks(index.to_string()))
            .collect(),
        Some(tasks) => vec![with_tasks(format!(
            "[{}]",
            task_list(view, tasks, job.array_throttle())
        ))],
        None => vec![row],
    }
}

fn read_units(args: &Args<Opt>) -> Outcome<Units> {
    let Some(text) = args.value(Opt::Units) else {
        return Ok(if args.has(Opt::NoConvert) {
            Units::MEGABYTES
        } else {
            Units::Exact
        });
    };
    let letter = text.chars().next().unwrap_or(' ').to_ascii_uppercase();
    match Units::LETTERS.find(letter) {
        Some(index) => Ok(Units::Fixed(index)),
        None => Err(args.error(format!(
            "Invalid unit type '{letter}'. Possible options are 'KMGTP'"
        ))),
    }
}
