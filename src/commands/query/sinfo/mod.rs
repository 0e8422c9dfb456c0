//! `sinfo`.

mod fields;
mod states;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::args::Args;
use super::format::{Format, SortBy, SortKey, sort_passes};
use super::node::NodeView;
use super::view::{View, look};
use super::{Context, Outcome, write};
use crate::base::units::full_clock;
use crate::base::{Bits, NodeId, hostlist};
use crate::release::rules;
use fields::{CATALOGUE, Value};
use states::States;

const OPTIONS: &str = "
-a --all                     hidden partitions too
-M --clusters|cluster=LIST   this cluster's name, or `all`
-d --dead                    only nodes that do not respond
-e --exact                   do not merge nodes of different sizes
   --federation              accepted: there is one cluster
-O --Format=FIELDS           Name[:[.]width[suffix]],...
-o --format=FORMAT           %[.][width]letter ...
-F --future                  nodes in state FUTURE too
   --helpFormat|helpformat   list the fields of -O
   --hide                    no hidden partitions
-i --iterate=SECONDS         repeat
   --json[=PARSER]           not emulated
-R --list-reasons            why nodes are down or drained
   --local                   accepted: there is one cluster
-l --long                    more columns
   --noconvert               accepted: sizes are in megabytes
-N --Node                    a line for each node of each partition
-n --nodes=LIST              only these nodes
-h --noheader                no heading
-p --partition=LIST          only these partitions
-T --reservation             reservations instead of nodes
-r --responding              only nodes that respond
-S --sort=LETTERS            such as #P,-t
-t --states=LIST             only nodes in these states
-s --summarize               counts instead of states
   --yaml[=PARSER]           not emulated";

/// The nodes that share one line.
struct Group<'a> {
    view: &'a View<'a>,
    /// The first partition that they were found in.
    partition: usize,
    nodes: Vec<NodeView<'a>>,
}

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    let mut args = Args::parse(cx, "sinfo", OPTIONS, words)?;
    args.inherit(&[
        ("SINFO_ALL", "all"),
        ("SINFO_PARTITION", "partition"),
        ("SINFO_SORT", "sort"),
    ]);
    if args.has("helpFormat") {
        cx.print(&CATALOGUE.names(cx));
        return Ok(());
    }
    args.check_one_format()?;
    if args.has("all") && args.has("partition") {
        return Err(args
            .error("Conflicting options, -a and -p, specified. Please choose one or the other."));
    }
    let states = args
        .value("states")
        .or(args.has("list-reasons").then_some("down,fail,drain"));
    let states = states
        .map(|list| States::parse(cx, &args, list))
        .transpose()?;
    let report = |view: View| match args.has("reservation") {
        true => Ok(reservations(&view, &args)),
        false => report(&view, &args, states.as_ref()),
    };
    args.repeat(async || {
        look(cx, "slurm_load_partitions", report)
            .await
            .map(|text| write(cx, &text))
    })
    .await
}

fn default_format(view: &View, args: &Args) -> String {
    let reservation = view.under(rules::FIELDS_OF_23_11, "%.11i ");
    match args.has("long") {
        _ if args.has("summarize") => "%9P %.5a %.10l %.16F %N".into(),
        true if args.has("Node") => "%N %.6D %.9P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E".into(),
        false if args.has("Node") => "%N %.6D %.9P %6t".into(),
        true if args.has("list-reasons") => "%20E %12U %19H %6t %N".into(),
        false if args.has("list-reasons") => "%20E %9u %19H %N".into(),
        true => format!("%9P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T {reservation}%N"),
        false => "%9P %.5a %.10l %.6D %.6t %N".into(),
    }
}

fn report(view: &View, args: &Args, states: Option<&States>) -> Outcome<String> {
    let cx = view.cx;
    let is_plain = !["summarize", "Node", "list-reasons", "long"]
        .iter()
        .any(|name| args.has(name));
    let given = match (args.value("format"), args.value("Format")) {
        (_, Some(long)) => Some(CATALOGUE.long(cx, long)),
        (short, None) => short
            .or(cx.var("SINFO_FORMAT").filter(|_| is_plain))
            .map(|short| CATALOGUE.short(cx, short)),
    };
    let fits_names = given.is_none();
    let mut format = given.unwrap_or_else(|| CATALOGUE.short(cx, &default_format(view, args)));
    let mut groups = group(view, args, &admitted_nodes(view, args, states)?, &format);
    let order = args
        .value("sort")
        .unwrap_or(if args.has("Node") { "N" } else { "#P,-t" });
    sort_passes(order)
        .into_iter()
        .for_each(|pass| pass.sort(&mut groups, |group| sort_key(group, pass)));
    for column in format.columns.iter_mut().filter(|_| fits_names) {
        if let Some(field) = column
            .field
            .filter(|field| field.letter == 'P' || field.letter == 'N' && args.has("Node"))
        {
            let widths = groups.iter().map(|group| field.value.of(group).len());
            column.width = widths.max().unwrap_or(0).max(9);
        }
    }
    let mut out = String::new();
    if !args.has("noheader") {
        format.heading(&mut out);
    }
    groups
        .iter()
        .for_each(|group| format.line(&mut out, |field| field.value.of(group)));
    Ok(out)
}

/// Indexed by [`NodeId`].
fn admitted_nodes<'a>(
    view: &'a View,
    args: &Args,
    states: Option<&States>,
) -> Outcome<Vec<Option<NodeView<'a>>>> {
    let names = args.value("nodes").map(hostlist::expand).transpose();
    let names = names.map_err(|_| {
        args.error(format!(
            "'{}' invalid entry for --nodes",
            args.value("nodes").unwrap_or("")
        ))
    })?;
    let named: Option<Bits> = names.map(|all| {
        all.iter()
            .filter_map(|name| view.config.node_id(name))
            .map(|id| id.0)
            .collect()
    });
    let (dead, responding, future) = (args.has("dead"), args.has("responding"), args.has("future"));
    let admit = |id: NodeId| {
        let record = view.records.node(id);
        let is_named = named.as_ref().is_none_or(|named| named.contains(id.0));
        let is_shown = if record.not_responding {
            !responding
        } else {
            !dead
        } && (future || !record.future);
        let node = (is_named && is_shown).then(|| NodeView::new(view, id))?;
        states
            .is_none_or(|states| states.admit(node))
            .then_some(node)
    };
    Ok(view.config.node_ids().map(admit).collect())
}

/// Numbers texts, so that equal ones get equal numbers.
#[derive(Default)]
struct Classes(FxHashMap<String, usize>);

impl Classes {
    fn of(&mut self, texts: impl Iterator<Item = String>) -> usize {
        let next = self.0.len();
        *self
            .0
            .entry(
                texts
                    .reduce(|all, text| all + "\n" + &text)
                    .unwrap_or_default(),
            )
            .or_insert(next)
    }
}

/// Puts nodes that agree in everything that is shown in one group.
fn group<'a>(
    view: &'a View,
    args: &Args,
    nodes: &[Option<NodeView<'a>>],
    format: &Format<Value>,
) -> Vec<Group<'a>> {
    let (by_node, exact, wanted) = (args.has("Node"), args.has("exact"), args.names("partition"));
    let values = format.fields().map(|field| field.value).collect_vec();
    let shows_partitions = format
        .fields()
        .any(|field| matches!(field.letter, 'P' | 'R'));
    let (mut partition_classes, mut node_classes) = (Classes::default(), Classes::default());
    let mut groups = IndexMap::<(usize, usize), Group, FxBuildHasher>::default();
    let (by_reason, hides) = (args.has("list-reasons"), args.has("hide"));
    for (place, partition) in view.records.partitions.iter().enumerate() {
        if !wanted.admit_if(|name| name == partition.name) || (partition.hidden && hides) {
            continue;
        }
        let texts = values
            .iter()
            .filter_map(|value| value.of_partition(view, partition))
            .filter(|_| !by_reason);
        let class = if by_node {
            place
        } else {
            partition_classes.of(texts)
        };
        let empty = || Group {
            view,
            partition: place,
            nodes: Vec::new(),
        };
        let mut is_empty = true;
        for node in partition.nodes.iter().filter_map(|id| nodes[id.index()]) {
            let texts = values.iter().filter_map(|value| value.of_node(node, exact));
            let own = if by_node {
                node.id.index()
            } else {
                node_classes.of(texts)
            };
            groups
                .entry((class, own))
                .or_insert_with(empty)
                .nodes
                .push(node);
            is_empty = false;
        }
        if is_empty && shows_partitions && !by_node {
            groups.insert((class, usize::MAX), empty());
        }
    }
    let mut groups = groups.into_values().collect_vec();
    for group in groups
        .iter_mut()
        .filter(|group| !group.nodes.is_sorted_by(|a, b| a.id < b.id))
    {
        group.nodes = group
            .nodes
            .iter()
            .copied()
            .unique_by(|node| node.id)
            .collect();
    }
    groups
}

fn sort_key(group: &Group, pass: SortBy) -> SortKey {
    let (first, partition) = (
        group.nodes.first(),
        &group.view.records.partitions[group.partition],
    );
    let number = match pass.letter {
        'P' | 'R' if pass.sign == '#' => group.partition as i64,
        'P' | 'R' => return SortKey::Text(partition.name.clone()),
        't' | 'T' => first.map_or(0, |node| node.state_number()),
        'N' | 'n' | 'o' => first.map_or(-1, |node| node.id.0.into()),
        'l' => partition
            .max_time
            .finite()
            .map_or(i64::MAX, |span| span.as_secs() as i64),
        letter => {
            let text = CATALOGUE
                .by_letter(group.view.cx, letter)
                .map_or_else(String::new, |own| own.value.of(group));
            return SortKey::Text(sortable(&text));
        }
    };
    SortKey::Number(number, 0)
}

/// Pads each number in a text, so that `n9` sorts before `n10`.
fn sortable(text: &str) -> String {
    let mut out = String::new();
    for (is_number, part) in &text.chars().chunk_by(char::is_ascii_digit) {
        super::format::pad(
            &mut out,
            &part.collect::<String>(),
            if is_number { 20 } else { 0 },
            super::format::Align::Right,
        );
    }
    out
}

fn reservations(view: &View, args: &Args) -> String {
    let all = &view.records.reservations;
    if all.is_empty() {
        return "No reservations in the system\n".into();
    }
    let width = all
        .iter()
        .map(|own| own.name.len())
        .max()
        .unwrap_or(0)
        .max(9);
    let line = |[name, state, start, end, span, nodes]: [&str; 6]| {
        format!("{name:width$}  {state:>8}  {start:>19}  {end:>19}  {span:>11}  {nodes}\n")
    };
    let heading = [
        "RESV_NAME",
        "STATE",
        "START_TIME",
        "END_TIME",
        "DURATION",
        "NODELIST",
    ];
    let mut out = if args.has("noheader") {
        String::new()
    } else {
        line(heading)
    };
    for own in all {
        let state = if own.is_active(view.now) {
            "ACTIVE"
        } else {
            "INACTIVE"
        };
        let span = full_clock(own.end.secs_since(own.start));
        out += &line([
            &own.name,
            state,
            &view.date(own.start),
            &view.date(own.end),
            &span,
            &view.hosts(&own.nodes),
        ]);
    }
    out
}
