//! hwloc's XML files, formats 1.x to 3.0.
//!
//! libhwloc trusts its input and crashes on much that is damaged. So it is given a copy of the file that holds only
//! the CPU and memory objects, each of them checked.

use std::fmt::Write;

use roxmltree::{Document, Node, ParsingOptions};

use super::element::{error_at, info, objects, set};
use super::{MAX_PUS, Topology, devices, hwloc};
use crate::base::{Bits, InputError};

const MAX_DEPTH: usize = 64;
const MAX_OBJECTS: usize = 8 * MAX_PUS;
const MAX_XML_NODES: u32 = 1 << 20;

pub fn load(text: &str) -> Result<Topology, InputError> {
    read(text).map_err(|error| {
        error.with_fix("run `lstopo hwloc.xml` on the node, and copy the whole file")
    })
}

fn read(text: &str) -> Result<Topology, InputError> {
    let trimmed = text.trim_start();
    let blank_lines = text[..text.len() - trimmed.len()].matches('\n').count();
    let shifted = |error: InputError| InputError {
        line: error.line.map(|line| line + blank_lines),
        ..error
    };
    let document = parse(trimmed).map_err(shifted)?;
    let copy = checked_copy(document.root_element()).map_err(shifted)?;
    let mut topology =
        hwloc::from_xml(&copy).ok_or_else(|| InputError::new("hwloc refuses this topology"))?;
    topology.gpus = devices::gpus(document.root_element(), &topology).map_err(shifted)?;
    for kind in document.root_element().children() {
        if kind.has_tag_name("cpukind") && info(kind, "CoreType") == Some("IntelAtom") {
            topology
                .efficiency_cpus
                .insert_all(&set(kind, "cpuset").map_err(shifted)?);
        }
    }
    Ok(topology)
}

fn parse(text: &str) -> Result<Document<'_>, InputError> {
    if text.contains("<!ENTITY") {
        return Err(InputError::new(
            "an hwloc topology declares no XML entities",
        ));
    }
    if nesting(text) > MAX_DEPTH {
        return Err(InputError::new(format!(
            "XML nested deeper than the limit of {MAX_DEPTH}"
        )));
    }
    let options = ParsingOptions {
        allow_dtd: true,
        nodes_limit: MAX_XML_NODES,
        ..ParsingOptions::default()
    };
    Document::parse_with_options(text, options).map_err(|error| match error {
        roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
            InputError::new("the XML is cut short").at_line(text.lines().count().max(1))
        }
        _ => InputError::new(format!("not well-formed XML: {error}"))
            .at_line(error.pos().row as usize),
    })
}

/// How deep elements go. The parser recurses, so this must be known first.
fn nesting(mut text: &str) -> usize {
    let mut depth = 0_usize;
    let mut deepest = 0;
    while let Some((_, tag)) = text.split_once('<') {
        let skipped = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>"), ("!", "")]
            .into_iter()
            .find_map(|(open, close)| {
                Some(
                    tag.strip_prefix(open)?
                        .split_once(close)
                        .map_or("", |(_, rest)| rest),
                )
            });
        text = skipped.unwrap_or(tag);
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if skipped.is_none() && !closes_itself(tag) {
            depth += 1;
            deepest = deepest.max(depth);
        }
    }
    deepest
}

fn closes_itself(tag: &str) -> bool {
    let mut quote = None;
    let end = tag.find(|c| {
        match quote {
            None if c == '"' || c == '\'' => quote = Some(c),
            Some(open) if open == c => quote = None,
            _ => {}
        }
        c == '<' || c == '>' && quote.is_none()
    });
    end.is_some_and(|end| tag[..end].ends_with('/'))
}

fn checked_copy(root: Node) -> Result<String, InputError> {
    if !root.has_tag_name("topology") {
        return Err(error_at(
            root,
            format!("<{}> is not an hwloc <topology>", root.tag_name().name()),
        ));
    }
    let old_format = match root
        .attribute("version")
        .map(|version| version.split('.').next())
    {
        None => true,
        Some(Some("2" | "3")) => false,
        Some(_) => {
            return Err(error_at(
                root,
                "unknown version of hwloc's XML format: 1.x, 2.x and 3.x are read",
            ));
        }
    };
    let machine = objects(root)
        .next()
        .filter(|top| matches!(top.attribute("type"), Some("Machine" | "System")));
    let machine = machine
        .ok_or_else(|| error_at(root, "the topology does not start with a Machine object"))?;
    let mut copy = CheckedCopy {
        old_format,
        ..CheckedCopy::default()
    };
    copy.text
        .push_str("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    copy.text.push_str(if old_format {
        "<topology>\n"
    } else {
        "<topology version=\"2.0\">\n"
    });
    copy.object(machine, &mut Vec::new())?;
    if copy.pus.is_empty() || copy.numa_nodes.is_empty() && !old_format {
        return Err(error_at(
            machine,
            "a topology needs at least one PU and one NUMANode object",
        ));
    }
    Ok(copy.text + "</topology>\n")
}

fn mask(bits: &Bits) -> String {
    let mut words = vec![0_u32; bits.last().unwrap_or(0) as usize / 32 + 1];
    for bit in bits.iter() {
        words[bit as usize / 32] |= 1 << (bit % 32);
    }
    words
        .iter()
        .rev()
        .map(|word| format!("{word:#x}"))
        .collect::<Vec<_>>()
        .join(",")
}

#[derive(Default)]
struct CheckedCopy {
    text: String,
    /// 1.x, where NUMA nodes lie among the CPU objects and are optional.
    old_format: bool,
    pus: Bits,
    numa_nodes: Bits,
    objects: usize,
}

impl CheckedCopy {
    /// Copies an object and all below it, and returns its CPUs. `above` holds the types of its ancestors.
    fn object(&mut self, node: Node, above: &mut Vec<&'static str>) -> Result<Bits, InputError> {
        let written = node
            .attribute("type")
            .ok_or_else(|| error_at(node, "object without `type`"))?;
        self.objects += 1;
        if self.objects > MAX_OBJECTS {
            return Err(error_at(
                node,
                format!("more than the limit of {MAX_OBJECTS} objects"),
            ));
        }
        let kind = match (
            written,
            node.attribute("depth"),
            node.attribute("cache_type"),
        ) {
            ("Machine" | "System", ..) if above.is_empty() => Some("Machine"),
            ("Package" | "Socket", ..) => Some("Package"),
            ("L3Cache", ..) | ("Cache", Some("3"), None | Some("0" | "1")) => Some("L3Cache"),
            ("Group" | "Die" | "Machine" | "Module" | "Tile", ..) => Some("Group"),
            ("NUMANode", ..) => Some("NUMANode"),
            ("Core", ..) => Some("Core"),
            ("PU", ..) => Some("PU"),
            ("Bridge" | "PCIDev" | "OSDev" | "Misc", ..) if node.attribute("cpuset").is_none() => {
                return Ok(Bits::new());
            }
            (other, ..) if other.ends_with("Cache") || other == "Misc" => None,
            _ => {
                return Err(error_at(
                    node,
                    format!("unknown or misplaced object type `{written}`"),
                ));
            }
        };
        let cpus = set(node, "cpuset")?;
        let complete = set(node, "complete_cpuset")?;
        if !cpus.is_subset(&complete) {
            return Err(error_at(
                node,
                format!("the `cpuset` of this {written} is not within its `complete_cpuset`"),
            ));
        }
        if let Some(kind) = kind {
            self.open(node, kind, [&cpus, &complete], above)?;
        }
        above.extend(kind);
        self.children(node, &cpus, above)?;
        if kind.is_some() {
            above.pop();
            self.text.push_str("</object>\n");
        }
        Ok(cpus)
    }

    fn children(
        &mut self,
        node: Node,
        cpus: &Bits,
        above: &mut Vec<&'static str>,
    ) -> Result<(), InputError> {
        let before = self.pus.len();
        for child in objects(node) {
            if !self.object(child, above)?.is_subset(cpus) {
                return Err(error_at(
                    child,
                    "this object has CPUs that its parent lacks",
                ));
            }
        }
        let is_leaf = match node.attribute("type") {
            Some("NUMANode") => objects(node).next().is_none() || !self.old_format,
            kind => matches!(kind, Some("PU" | "MemCache")),
        };
        if !is_leaf && self.pus.len() - before != cpus.len() {
            return Err(error_at(
                node,
                "the `cpuset` of this object does not match the PU objects below it",
            ));
        }
        Ok(())
    }

    fn open(
        &mut self,
        node: Node,
        kind: &'static str,
        [cpus, complete]: [&Bits; 2],
        above: &[&str],
    ) -> Result<(), InputError> {
        let closed = |outer: &&str| *outer == "PU" || *outer == "NUMANode" && !self.old_format;
        if above.iter().any(closed) || kind != "Group" && above.contains(&kind) {
            return Err(error_at(
                node,
                format!(
                    "a {kind} cannot lie within a {}",
                    above.last().unwrap_or(&"")
                ),
            ));
        }
        let name = if kind == "L3Cache" && self.old_format {
            "Cache"
        } else {
            kind
        };
        let _ = write!(
            self.text,
            r#"<object type="{name}" cpuset="{}" complete_cpuset="{}""#,
            mask(cpus),
            mask(complete)
        );
        let optional = self.old_format
            && node
                .attribute("nodeset")
                .is_none_or(|nodes| nodes.contains("..."));
        let nodes = if optional {
            Bits::below(1)
        } else {
            set(node, "nodeset")?
        };
        if !self.old_format {
            set(node, "complete_nodeset")?;
        }
        let _ = write!(
            self.text,
            r#" nodeset="{0}" complete_nodeset="{0}""#,
            mask(&nodes)
        );
        let _ = match kind {
            "PU" => {
                let index = claim(node, cpus, &mut self.pus)?;
                write!(self.text, r#" os_index="{index}""#)
            }
            "NUMANode" => {
                let index = claim(node, &nodes, &mut self.numa_nodes)?;
                let bytes = node
                    .attribute("local_memory")
                    .and_then(|bytes| bytes.parse::<u64>().ok())
                    .unwrap_or(0);
                write!(
                    self.text,
                    r#" os_index="{index}" local_memory="{}""#,
                    bytes.min(1 << 50)
                )
            }
            "L3Cache" => write!(self.text, r#" depth="3" cache_type="0""#),
            _ => Ok(()),
        };
        self.text.push_str(">\n");
        Ok(())
    }
}

/// The OS number of a PU or a NUMA node, which must be all of its own set, and not yet `taken`.
fn claim(node: Node, own: &Bits, taken: &mut Bits) -> Result<u32, InputError> {
    let kind = node.attribute("type").unwrap_or_default();
    let index = node
        .attribute("os_index")
        .and_then(|index| index.trim().parse().ok());
    let index = index
        .filter(|&index| own.len() == 1 && own.contains(index) && !taken.contains(index))
        .ok_or_else(|| {
            error_at(
                node,
                format!("a {kind} needs an `os_index` of its own that matches its mask"),
            )
        })?;
    taken.insert(index);
    if taken.len() as usize > MAX_PUS {
        return Err(error_at(
            node,
            format!("more than the limit of {MAX_PUS} {kind} objects"),
        ));
    }
    Ok(index)
}
