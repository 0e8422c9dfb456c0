//! `dryrack topology`: presets, files and pictures.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::{Desk, in_project, in_shared, ran};
use crate::lab::{Cluster, GPU, files_in, folder, xml};

fn counts(description: &Value) -> [u64; 5] {
    ["packages", "numa_nodes", "l3_caches", "cores", "threads"]
        .map(|key| description[key].as_u64().unwrap())
}

#[test]
fn presets_have_their_published_counts_and_numbering() {
    let presets = [
        ("cray-xc", [2, 2, 2, 24, 48], 0, [0, 24, 1]),
        ("dgx-a100", [2, 8, 32, 128, 256], 8, [0, 128, 1]),
        ("dgx-h100", [2, 2, 2, 112, 224], 8, [0, 112, 1]),
        ("epyc-2x64", [2, 8, 32, 128, 256], 0, [0, 128, 1]),
        ("gh200", [4, 4, 4, 288, 288], 4, [0, 1, 2]),
        ("mi250x", [1, 4, 8, 64, 128], 8, [0, 64, 1]),
        ("power9", [2, 2, 22, 44, 176], 6, [0, 1, 2]),
        ("xeon-interleaved", [2, 2, 2, 56, 56], 0, [0, 2, 4]),
    ];
    let listed = Desk::new().dryrack("topology --json").json();
    let listed = listed["presets"].as_array().unwrap();
    assert_eq!(listed.len(), files_in(&in_project("topologies")).len());
    assert_eq!(listed.len(), presets.len());
    for (found, (name, expected, gpus, first_cpus)) in listed.iter().zip(presets) {
        assert_eq!(
            (found["name"].as_str(), counts(found)),
            (Some(name), expected)
        );
        assert_eq!(
            found["gpus"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|gpu| gpu["cores"] != "")
                .count(),
            gpus,
            "{name}"
        );
        assert_eq!(
            found["os_indexes"].as_array().unwrap()[..3],
            first_cpus.map(Value::from),
            "{name}"
        );
        let text = |key: &str| found[key].as_str().unwrap();
        let info = folder(&[
            ("slurm.conf", text("slurm_conf")),
            ("gres.conf", text("gres_conf")),
        ])
        .info()
        .json();
        assert_eq!(
            (&info["cpus"], &info["gpus"]),
            (&json!(expected[4]), &json!(gpus)),
            "{name}"
        );
    }
}

#[test]
fn the_printed_lines_keep_a_scrambled_affinity() {
    let text = Desk::new()
        .dryrack("topology mi250x --names 'f[1-9]'")
        .exits(0)
        .out;
    for line in [
        "SlurmdParameters=l3cache_as_socket\n",
        "NodeName=f[1-9] Sockets=8 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=524288 Gres=gpu:mi250x:8\n",
        "Name=gpu Type=mi250x File=/dev/dri/renderD128 Cores=48-55 Flags=amd_gpu_env\n",
        "  GPU 4 (mi250x), near cores 0-7 in NUMA node 0\n",
    ] {
        assert!(text.contains(line), "{line}{text}");
    }
}

#[test]
fn a_gpu_counts_once_with_or_without_drivers_in_formats_2_and_3() {
    let bare = r#"<object type="PCIDev" pci_type="0302 [10de:20b0]"><info name="PCIDevice" value="GA100 [A100 SXM4]"/></object>"#;
    let as_3 = format!(
        "\u{feff}\r\n{}",
        xml(GPU).replace("\"2.0\"", "\"3.0\"").replace('\n', "\r\n")
    );
    for (text, model) in [(xml(GPU), "v100"), (as_3, "v100"), (xml(bare), "a100")] {
        let found = folder(&[("t.xml", &text)])
            .dryrack("topology t.xml --json")
            .json();
        assert_eq!(found["os_indexes"], json!([0, 4, 1, 5, 2, 6, 3, 7]));
        assert_eq!(
            found["gres_conf"],
            format!("Name=gpu Type={model} File=/dev/nvidia0 Cores=2-3\n")
        );
    }
}

#[test]
fn hwloc_s_variables_change_nothing() {
    let lab = folder(&[
        ("t.xml", &xml("")),
        ("other.xml", &xml("").replace("Package", "Group")),
    ]);
    let variables = [
        ("HWLOC_XMLFILE", "other.xml"),
        ("HWLOC_SYNTHETIC", "pu:1"),
        ("HWLOC_THISSYSTEM", "1"),
        ("HWLOC_THISSYSTEM_ALLOWED_RESOURCES", "1"),
        ("HWLOC_COMPONENTS", "stop"),
    ];
    for topology in ["t.xml", "mi250x"] {
        let words = format!("topology {topology} --json");
        assert_eq!(
            ran(lab.command(&words).envs(variables)).json(),
            lab.dryrack(&words).json()
        );
    }
}

#[test]
fn the_map_reads_without_colour() {
    let lab = Desk::new();
    let words = "bind --topology 'pack:2 numa:1 core:2 pu:2' --job '-n3 -c2' --step '-n2 -c2 --cpu-bind=cores'";
    let text = lab.dryrack(words).exits(0).out;
    let map = "  socket 0, NUMA node 0: CPUs 0-3\n    core      0 1\n    thread 0  0 -\n    thread 1  0 -\n  \
               socket 1, NUMA node 1: CPUs 4-7\n    core      2 3\n    thread 0  1 .\n    thread 1  1 .\n";
    assert!(text.contains(map), "{text}");
    assert!(
        ran(lab
            .command(words)
            .env_remove("NO_COLOR")
            .env("CLICOLOR_FORCE", "1"))
        .out
        .contains("\u{1b}[48;5;")
    );
}

#[test]
fn an_svg_is_well_formed_and_names_every_part() {
    let lab = folder(&[("<b>&.xml", &xml(GPU))]);
    lab.dryrack("topology '<b>&.xml' --svg out.svg").exits(0);
    let svg = lab.read("out.svg");
    let document = roxmltree::Document::parse(&svg).unwrap();
    let texts: Vec<&str> = document
        .descendants()
        .filter(|node| node.has_tag_name("text"))
        .filter_map(|node| node.text())
        .collect();
    assert!(texts[0].starts_with("<b>&.xml: 2 sockets"));
    let parts = "Socket 0,NUMA node 0,0,4,1,5,Socket 1,NUMA node 1,2,6,3,7,GPU 0 (v100)";
    assert_eq!(texts[1..texts.len() - 1].join(","), parts);
    lab.dryrack("topology '<b>&.xml' --svg './<b>&.xml'")
        .refused("would replace the input");
}

#[test]
#[ignore = "needs ../shared and lstopo-no-graphics"]
fn shared_real_files_have_the_counts_that_lstopo_gives() {
    for file in files_in(&in_shared("hwloc"))
        .iter()
        .filter(|file| file.extension().is_some_and(|end| end == "xml"))
    {
        let reply = ran(Desk::new().command("topology --json").arg(file));
        assert!(!reply.err.contains("hwloc has"), "{}", reply.err);
        let found = counts(&reply.json());
        let listing = ran(Command::new("lstopo-no-graphics")
            .args(["--disallowed", "-v", "-i"])
            .arg(file));
        // hwloc 2 cannot read format 3, whose objects are then counted in the text.
        let (text, pattern) = match listing.status {
            Some(0) => (listing.out, "{} L#"),
            _ => (
                std::fs::read_to_string(file).unwrap(),
                "<object type=\"{}\"",
            ),
        };
        let count = |kind: &str| {
            let lines = text.lines().take_while(|line| !line.starts_with("depth 0"));
            let lines = lines.map(|line| {
                line.trim_start()
                    .replace("(MCDRAM)", "")
                    .replace("(GPUMemory)", "")
                    .replace("(DRAM)", "")
            });
            lines
                .filter(|line| line.starts_with(&pattern.replace("{}", kind)))
                .count() as u64
        };
        assert_eq!(
            found,
            ["Package", "NUMANode", "L3Cache", "Core", "PU"].map(count),
            "{}",
            file.display()
        );
    }
}

#[test]
fn another_major_version_of_libhwloc_is_refused() {
    let lab = Desk::with(
        "three.c",
        "unsigned hwloc_get_api_version(void) { return 0x30000; }",
    );
    let mut compiler = Command::new("cc");
    ran(compiler
        .args(["-shared", "-fPIC", "-o", "three.so", "three.c"])
        .current_dir(lab.path()))
    .exits(0);
    let reply = ran(lab
        .command("topology mi250x")
        .env("LD_PRELOAD", "./three.so"));
    reply.refused("libhwloc has API 3.0, and dryrack supports only 2.x");
}
