//! Damaged and oversized input ends with status 2 and a message, in 1 GiB.

use std::process::Command;

use crate::common::{Desk, PROGRAM, Ran, ran};
use crate::lab::{GPU, SMALL, cluster, folder, xml};

/// Runs `dryrack` with at most 1 GiB of data.
fn confined(desk: &Desk, args: &[&str]) -> Ran {
    let script = "ulimit -d 1048576 && exec \"$@\"";
    ran(Command::new("sh")
        .args(["-c", script, "sh", PROGRAM])
        .args(args)
        .current_dir(desk.path()))
}

fn info(desk: &Desk) -> Ran {
    confined(desk, &["info", "--cluster", "."])
}

fn topology(text: &str) -> Ran {
    confined(&Desk::with("t.xml", text), &["topology", "t.xml", "--json"])
}

#[test]
fn huge_numbers_are_refused_before_anything_is_built() {
    for (line, words) in [
        ("NodeName=m[1-99999999999]", "more than 1048576 hosts"),
        (
            "NodeName=a[1-9999]b[1-9999]c[1-9999]",
            "more than 1048576 hosts",
        ),
        (
            "PartitionName=q Nodes=n[1-99999999999]",
            "more than 1048576 hosts",
        ),
        (
            "NodeName=m Sockets=65535 CoresPerSocket=65535 ThreadsPerCore=65535",
            "more than 65535 CPUs",
        ),
        ("NodeName=m CPUs=99999999999999999999", "not a whole number"),
        ("NodeName=m Gres=gpu:4T", "limit of 1024 GPUs"),
        ("NodeName=m[2-1]", "invalid range `2-1`"),
        ("NodeName=m[1-2", "unbalanced brackets"),
    ] {
        info(&cluster(&format!("{SMALL}{line}"))).refused(words);
    }
    let gres = folder(&[
        ("slurm.conf", SMALL),
        ("gres.conf", "Name=gpu File=/dev/nvidia[0-999999]"),
    ]);
    info(&gres).refused("gres.conf:1: ");
}

#[test]
fn includes_that_loop_or_multiply_are_refused() {
    info(&cluster("Include slurm.conf")).refused("Include loop");
    info(&folder(&[
        ("slurm.conf", "Include a"),
        ("a", "Include ./b"),
        ("b", "\nInclude a"),
    ]))
    .refused("b:2: Include loop");
    let lab = cluster("Include 0");
    for level in 0..9 {
        lab.write(
            &level.to_string(),
            format!("Include {}\n", level + 1).repeat(10),
        );
    }
    lab.write("9", "");
    info(&lab).refused("past the limit of 10000 files");
    info(&cluster("Include /dev/zero")).refused("cannot find the included file");
}

#[test]
fn files_of_other_kinds_are_refused() {
    info(&cluster(&"#".repeat(17 << 20))).refused("larger than the limit");
    info(&cluster("\u{7f}ELF\u{2}\u{1}\0\0")).refused("expected Key=value");
    info(&cluster(
        &(0..300)
            .map(|key| format!("zz{key}=1\n"))
            .collect::<String>(),
    ))
    .refused("unknown keys");
}

#[test]
fn damaged_xml_is_refused() {
    let whole = xml(GPU);
    for (text, words) in [
        (whole[..whole.len() / 2].to_owned(), "t.xml:"),
        (whole.replace("</topology>", ""), "cut short"),
        (String::new(), "not well-formed"),
        ("<html/>".into(), "not an hwloc <topology>"),
        (
            "<topology version=\"2.0\"><object/></topology>".into(),
            "does not start with a Machine",
        ),
        (
            "<topology><object type=\"Machine\"/></topology>".into(),
            "Machine object without `cpuset`",
        ),
        (
            whole.replace("complete_cpuset", "other"),
            "t.xml:3: Machine object without `complete_cpuset`",
        ),
        (
            whole.replace("\"PU\" os_index=\"4\"", "\"PU\" os_index=\"4294967295\""),
            "a PU needs an `os_index`",
        ),
        (
            whole.replace("\"Core\"", "\"PU\""),
            "a PU needs an `os_index`",
        ),
        (whole.replace("0xff", "0xf...f"), "is not a mask"),
        (whole.replace("\"2.0\"", "\"4.0\""), "unknown version"),
        ("<a>".repeat(100_000), "nested deeper"),
        ("<a b='/>'>".repeat(100_000), "nested deeper"),
        (
            format!("<!DOCTYPE t [<!ENTITY a \"b\">]>{whole}"),
            "no XML entities",
        ),
    ] {
        topology(&text).refused(words);
    }
}

#[test]
fn no_missing_attribute_or_line_crashes_libhwloc() {
    for whole in [xml(GPU), xml(GPU).replace(" version=\"2.0\"", "")] {
        let attributes = whole
            .match_indices("=\"")
            .take(40)
            .map(|(at, _)| format!("{}x{}", &whole[..at], &whole[at..]));
        let objects = ["Package", "NUMANode", "Core", "PU", "Machine"];
        let swaps = objects
            .iter()
            .flat_map(|from| objects.map(|to| whole.replacen(from, to, 1)));
        for text in attributes.chain(swaps) {
            assert!(matches!(topology(&text).status, Some(0 | 2)), "{text}");
        }
    }
}

#[test]
fn bad_synthetic_descriptions_are_refused_and_never_load_this_machine() {
    for (description, words) in [
        (
            "pack:1024 core:1024 pu:1024",
            "more than the limit of 8192 threads",
        ),
        ("pack:2 core:-1 pu:2", "needs a count above 0"),
        ("pack:2 cpu:4 pu:2", "hwloc refuses it"),
        ("pu:2 pack:2", "hwloc refuses it"),
        ("pack:2 pu:1(indexes=0,4294967290)", "`indexes=` takes"),
        ("pack:2 pu:2(", "unbalanced"),
        ("mi250", "did you mean `mi250x`?"),
    ] {
        confined(&Desk::new(), &["topology", description]).refused(words);
    }
}
