//! The options of `sacct`.

use super::super::options::options;
use super::super::table::TableOptions;
use crate::release::since;

options! {
    "sacct";
    Accounts => short('A', "accounts").takes("LIST").does("only jobs of these accounts"),
    AllClusters => short('L', "allclusters").does("accepted: there is one cluster"),
    Allocations => short('X', "allocations").does("no steps"),
    AllUsers => short('a', "allusers").does("the jobs of all users"),
    Array => long("array").does("a line for each pending task of an array")
        .under(since!("23.02.0", "sacct --array")),
    Associations => short('x', "associations").takes("LIST").not_emulated(),
    BatchScript => short('B', "batch-script").not_emulated(),
    Brief => short('b', "brief").does("JobID, State and ExitCode"),
    Clusters => short('M', "clusters|cluster").takes("LIST").does("this cluster's name, or `all`"),
    Completion => short('c', "completion").not_emulated(),
    Constraints => short('C', "constraints").takes("LIST").does("only jobs with these constraints"),
    Delimiter => long("delimiter").takes("TEXT").does("in place of | under -p and -P"),
    Duplicates => short('D', "duplicates").does("every run of a requeued job"),
    EndTime => short('E', "endtime").takes("DATE").does("the end of the period"),
    EnvVars => long("env-vars").not_emulated(),
    ExpandPatterns => long("expand-patterns")
        .does("fill in the patterns of StdOut, StdErr and StdIn"),
    Federation => long("federation").does("accepted: there is one cluster"),
    File => short('f', "file").takes("FILE").not_emulated(),
    Flags => short('F', "flags").takes("LIST").not_emulated(),
    Format => short('o', "format|fields").takes("FIELDS").does("Name[%[-]width],..."),
    Group => short('g', "group|gid").takes("LIST").does("only jobs of these groups"),
    Help => short('h', "help").prints_help(),
    HelpFormat => short('e', "helpformat|help-fields").does("list the fields"),
    Jobs => short('j', "jobs").takes("LIST").does("only these jobs or steps"),
    Json => long("json").may_take("PARSER").not_emulated(),
    Local => long("local").does("accepted: there is one cluster"),
    Long => short('l', "long").does("many columns"),
    Name => long("name").takes("LIST").does("only jobs of these names"),
    NumCpus => short('I', "ncpus").takes("MIN[-MAX]").does("only jobs of so many CPUs"),
    NumNodes => short('i', "nnodes").takes("MIN[-MAX]").does("only jobs of so many nodes"),
    NoConvert => long("noconvert").does("sizes in megabytes"),
    NodeList => short('N', "nodelist").takes("LIST").does("only jobs that ran on these nodes"),
    NoHeader => short('n', "noheader").does("no heading"),
    Parsable => short('p', "parsable").does("columns end in |"),
    Parsable2 => short('P', "parsable2").does("columns are separated by |"),
    Partition => short('r', "partition").takes("LIST").does("only jobs of these partitions"),
    Qos => short('q', "qos").takes("LIST").does("only jobs of these QOS"),
    Reason => short('R', "reason").takes("LIST").not_emulated(),
    StartTime => short('S', "starttime").takes("DATE").does("the start of the period"),
    State => short('s', "state").takes("LIST")
        .does("only jobs that were in these states in the period"),
    TimelimitMax => short('K', "timelimit-max").takes("TIME")
        .does("only jobs with at most this limit"),
    TimelimitMin => short('k', "timelimit-min").takes("TIME")
        .does("only jobs with this limit, or with -K at least this"),
    Truncate => short('T', "truncate").does("cut starts and ends to the period"),
    Units => long("units").takes("K|M|G|T|P").does("the unit of sizes"),
    UseLocalUid => long("use-local-uid").does("accepted"),
    User => short('u', "user|uid").takes("LIST").does("only jobs of these users"),
    Wckeys => short('W', "wckeys").takes("LIST").does("only jobs with these keys"),
    WholeHetjob => long("whole-hetjob").may_take("yes|no")
        .does("accepted: there are no heterogeneous jobs"),
    Yaml => long("yaml").may_take("PARSER").not_emulated(),
}

impl TableOptions for Opt {
    const PARSABLE: Self = Self::Parsable;
    const PARSABLE2: Self = Self::Parsable2;
    const NO_HEADER: Self = Self::NoHeader;
    const DELIMITER: Option<Self> = Some(Self::Delimiter);
}
