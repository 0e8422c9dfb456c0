//! `sacct`. It asks the database, so it answers even when the controller does not.

mod entry;
mod fields;
mod select;

use itertools::Itertools;

use super::args::{Args, items};
use super::job::task_list;
use super::table::{Column, Table, split_width};
use super::view::{Units, View};
use super::{Context, Outcome, write};
use crate::config::accounts::abbreviates;
use crate::release::rules;
use entry::Row;
use fields::Field;
use select::Selection;

const OPTIONS: &str = "
-A --accounts=LIST           only jobs of these accounts
-L --allclusters             accepted: there is one cluster
-X --allocations             no steps
-a --allusers                the jobs of all users
   --array                   a line for each pending task of an array
-x --associations=LIST       not emulated
-B --batch-script            not emulated
-b --brief                   JobID, State and ExitCode
-M --clusters|cluster=LIST   this cluster's name, or `all`
-c --completion              not emulated
-C --constraints=LIST        only jobs with these constraints
   --delimiter=TEXT          in place of | under -p and -P
-D --duplicates              every run of a requeued job
-E --endtime=DATE            the end of the period
   --env-vars                not emulated
   --expand-patterns         fill in the patterns of StdOut, StdErr and StdIn
   --federation              accepted: there is one cluster
-f --file=FILE               not emulated
-F --flags=LIST              not emulated
-o --format|fields=FIELDS    Name[%[-]width],...
-g --group|gid=LIST          only jobs of these groups
-h --help                    print this text
-e --helpformat|help-fields  list the fields
-j --jobs=LIST               only these jobs or steps
   --json[=PARSER]           not emulated
   --local                   accepted: there is one cluster
-l --long                    many columns
   --name=LIST               only jobs of these names
-I --ncpus=MIN[-MAX]         only jobs of so many CPUs
-i --nnodes=MIN[-MAX]        only jobs of so many nodes
   --noconvert               sizes in megabytes
-N --nodelist=LIST           only jobs that ran on these nodes
-n --noheader                no heading
-p --parsable                columns end in |
-P --parsable2               columns are separated by |
-r --partition=LIST          only jobs of these partitions
-q --qos=LIST                only jobs of these QOS
-R --reason=LIST             not emulated
-S --starttime=DATE          the start of the period
-s --state=LIST              only jobs that were in these states in the period
-K --timelimit-max=TIME      only jobs with at most this limit
-k --timelimit-min=TIME      only jobs with this limit, or with -K at least this
-T --truncate                cut starts and ends to the period
   --units=K|M|G|T|P         the unit of sizes
   --use-local-uid           accepted
-u --user|uid=LIST           only jobs of these users
-W --wckeys=LIST             only jobs with these keys
   --whole-hetjob[=yes|no]   accepted: there are no heterogeneous jobs
   --yaml[=PARSER]           not emulated";

const DEFAULT: &str = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
const BRIEF: &str = "JobID,State,ExitCode";
const LONG: &str = "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,\
    MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AllocCPUS,\
    Elapsed,State,ExitCode,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead,\
    MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,ReqTRES,\
    AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,\
    TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,\
    TRESUsageOutTot";

pub fn run(cx: &Context, words: &[String]) -> Outcome {
    let args = Args::parse(cx, "sacct", OPTIONS, words)?;
    args.require("array", rules::FIELDS_OF_23_02)?;
    let records = cx.link.records();
    let mut view = View::new(cx, &records);
    view.units = read_units(&args)?;
    if args.has("helpformat") {
        let lines = fields::known(&view)
            .map(|field| format!("{:20}", field.name))
            .chunks(4);
        lines
            .into_iter()
            .for_each(|mut line| cx.print(&line.join("")));
        return Ok(());
    }
    let selection = Selection::new(&view, &args)?;
    let (fields, columns): (Vec<&Field>, Vec<Column>) =
        read_fields(&view, &args)?.into_iter().unzip();
    let mut table = Table::new(cx, &args, columns);
    let mut print = |row: &Row| table.row(fields.iter().map(|field| field.of(row)));
    for entry in selection.entries(&view) {
        let mut row = Row::of_job(entry, args.has("expand-patterns"));
        match entry.it.pending_tasks() {
            _ if !selection.shows_job(&entry) => {}
            Some(tasks) if args.has("array") => {
                tasks.iter().for_each(|index| {
                    print(&Row {
                        id: format!("{}_{index}", entry.job.id),
                        ..row.clone()
                    })
                });
            }
            Some(tasks) => {
                row.id = format!(
                    "{}_[{}]",
                    entry.job.id,
                    task_list(&view, tasks, entry.it.throttle())
                );
                print(&row);
            }
            None => print(&row),
        }
        let steps = entry
            .steps()
            .filter(|record| selection.shows_step(&entry, record));
        steps
            .sorted_by_key(|record| record.step.id)
            .for_each(|record| print(&row.of_step(record)));
    }
    write(cx, &table.text);
    Ok(())
}

fn read_units(args: &Args) -> Outcome<Units> {
    let Some(text) = args.value("units") else {
        return Ok(if args.has("noconvert") {
            Units::MEGABYTES
        } else {
            Units::Exact
        });
    };
    let letter = text.chars().next().unwrap_or(' ').to_ascii_uppercase();
    let invalid = || {
        args.error(format!(
            "Invalid unit type '{letter}'. Possible options are 'KMGTP'"
        ))
    };
    Units::LETTERS
        .find(letter)
        .map(Units::Fixed)
        .ok_or_else(invalid)
}

fn read_fields(view: &View, args: &Args) -> Outcome<Vec<(&'static Field, Column)>> {
    let sets = [("long", LONG), ("brief", BRIEF)]
        .into_iter()
        .filter(|(name, _)| args.has(name));
    let mut lists = args
        .values("format")
        .chain(sets.map(|(_, list)| list))
        .collect_vec();
    if lists.is_empty() {
        lists.push(view.cx.var("SACCT_FORMAT").unwrap_or(DEFAULT));
    }
    let mut chosen = Vec::new();
    for word in lists.into_iter().flat_map(items) {
        let (name, width) = split_width(word);
        let with_width = |field: &'static Field| (field, field.column(width));
        if abbreviates(name, "ALL", 1) {
            chosen.extend(fields::known(view).map(with_width));
        } else {
            let field = fields::known(view).find(|field| abbreviates(name, field.name, 1));
            chosen.push(with_width(field.ok_or_else(|| unknown_field(args, name))?));
        }
    }
    Ok(chosen)
}

fn unknown_field(args: &Args, name: &str) -> super::Stop {
    match ["Alloc", "Req"]
        .into_iter()
        .find(|start| name.eq_ignore_ascii_case(&format!("{start}GRES")))
    {
        Some(start) => {
            format!("sacct: fatal: {start}GRES has been removed, please use {start}TRES").into()
        }
        None => args.error(format!("Invalid field requested: \"{name}\"")),
    }
}
