//! The options of `sinfo`.

use super::super::listing::ListingOptions;
use super::super::options::options;

options! {
    "sinfo";
    All => short('a', "all").does("hidden partitions too").or_variable("SINFO_ALL"),
    Clusters => short('M', "clusters|cluster").takes("LIST").does("this cluster's name, or `all`"),
    Dead => short('d', "dead").does("only nodes that do not respond"),
    Exact => short('e', "exact").does("do not merge nodes of different sizes"),
    Federation => long("federation").does("accepted: there is one cluster"),
    LongFormat => short('O', "Format").takes("FIELDS").does("Name[:[.]width[suffix]],..."),
    Format => short('o', "format").takes("FORMAT").does("%[.][width]letter ..."),
    Future => short('F', "future").does("nodes in state FUTURE too"),
    HelpFormat => long("helpFormat|helpformat").does("list the fields of -O"),
    Hide => long("hide").does("no hidden partitions"),
    Iterate => short('i', "iterate").takes("SECONDS").does("repeat"),
    Json => long("json").may_take("PARSER").not_emulated(),
    ListReasons => short('R', "list-reasons").does("why nodes are down or drained"),
    Local => long("local").does("accepted: there is one cluster"),
    Long => short('l', "long").does("more columns"),
    NoConvert => long("noconvert").does("accepted: sizes are in megabytes"),
    Node => short('N', "Node").does("a line for each node of each partition"),
    Nodes => short('n', "nodes").takes("LIST").does("only these nodes"),
    NoHeader => short('h', "noheader").does("no heading"),
    Partition => short('p', "partition").takes("LIST").does("only these partitions")
        .or_variable("SINFO_PARTITION"),
    Reservation => short('T', "reservation").does("reservations instead of nodes"),
    Responding => short('r', "responding").does("only nodes that respond"),
    Sort => short('S', "sort").takes("LETTERS").does("such as #P,-t").or_variable("SINFO_SORT"),
    States => short('t', "states").takes("LIST").does("only nodes in these states"),
    Summarize => short('s', "summarize").does("counts instead of states"),
    Yaml => long("yaml").may_take("PARSER").not_emulated(),
}

impl ListingOptions for Opt {
    const CLUSTERS: Self = Self::Clusters;
    const FORMAT: Self = Self::Format;
    const ITERATE: Self = Self::Iterate;
    const LONG: Self = Self::Long;
    const NO_HEADER: Self = Self::NoHeader;
}
