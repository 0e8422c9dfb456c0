//! The options of `squeue`.

use super::super::listing::ListingOptions;
use super::super::options::options;
use crate::release::since;

options! {
    "squeue";
    Account => short('A', "account|accounts").takes("LIST").does("only jobs of these accounts")
        .or_variable("SQUEUE_ACCOUNT"),
    All => short('a', "all").does("jobs of hidden partitions too").or_variable("SQUEUE_ALL"),
    Array => short('r', "array").does("a line for each pending task of an array")
        .or_variable("SQUEUE_ARRAY"),
    Clusters => short('M', "clusters|cluster").takes("LIST").does("this cluster's name, or `all`"),
    ExpandPatterns => long("expand-patterns")
        .does("fill in the patterns of StdOut, StdErr and StdIn"),
    Federation => long("federation").does("accepted: there is one cluster"),
    LongFormat => short('O', "Format").takes("FIELDS").does("Name[:[.]width[suffix]],..."),
    Format => short('o', "format").takes("FORMAT").does("%[.][width]letter ..."),
    HelpFormat => long("helpFormat|helpformat").does("list the fields of -O"),
    HelpState => long("helpstate").does("list the states of -t"),
    Hide => long("hide").does("no jobs of hidden partitions"),
    Iterate => short('i', "iterate").takes("SECONDS").does("repeat"),
    Jobs => short('j', "jobs").may_take("LIST").does("only these jobs"),
    Json => long("json").may_take("PARSER").not_emulated(),
    Licenses => short('L', "licenses").takes("LIST").does("only jobs that ask for these licences")
        .or_variable("SQUEUE_LICENSES"),
    Local => long("local").does("accepted: there is one cluster"),
    Long => short('l', "long").does("more columns"),
    Me => long("me").does("only your jobs"),
    Name => short('n', "name").takes("LIST").does("only jobs of these names")
        .or_variable("SQUEUE_NAMES"),
    NoConvert => long("noconvert").does("sizes in megabytes"),
    NodeList => short('w', "nodelist|nodes|node").takes("LIST").does("only jobs on these nodes"),
    NoHeader => short('h', "noheader").does("no heading"),
    NotMe => long("notme").does("only the jobs of others"),
    OnlyJobState => long("only-job-state").does("only ids and states")
        .under(since!("23.11.5", "squeue --only-job-state")),
    Partition => short('p', "partition|partitions").takes("LIST")
        .does("only jobs of these partitions").or_variable("SQUEUE_PARTITION"),
    Priority => short('P', "priority").does("a line for each partition of a pending job")
        .or_variable("SQUEUE_PRIORITY"),
    Qos => short('q', "qos").takes("LIST").does("only jobs of these QOS").or_variable("SQUEUE_QOS"),
    Reservation => short('R', "reservation").takes("LIST").does("only jobs of these reservations"),
    RunningOver => long("running-over").takes("TIME").does("only jobs that have run for longer"),
    RunningUnder => long("running-under").takes("TIME").does("only jobs that have run for less"),
    Sibling => long("sibling|sib").does("accepted: there is one cluster"),
    Sort => short('S', "sort").takes("LETTERS").does("such as P,t,-p").or_variable("SQUEUE_SORT"),
    Start => long("start").does("expected starts of pending jobs"),
    States => short('t', "states").takes("LIST").does("only jobs in these states, or `all`")
        .or_variable("SQUEUE_STATES"),
    Steps => short('s', "steps").may_take("LIST").does("steps instead of jobs"),
    User => short('u', "user|users").takes("LIST").does("only jobs of these users")
        .or_variable("SQUEUE_USERS"),
    Yaml => long("yaml").may_take("PARSER").not_emulated(),
}

impl ListingOptions for Opt {
    const CLUSTERS: Self = Self::Clusters;
    const FORMAT: Self = Self::Format;
    const ITERATE: Self = Self::Iterate;
    const LONG: Self = Self::Long;
    const NO_HEADER: Self = Self::NoHeader;
}
