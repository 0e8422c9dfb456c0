//! How a cluster's folder is read.

use serde_json::json;

use crate::common::Desk;
use crate::lab::{Cluster, GPU, SMALL, cluster, folder, setting, xml};

const UNTIDY: &str = r#"clustername=Site   # a comment
selecttype = select/cons_tres
KillWait=5 MinJobAge=10
nodename=default sockets=2 corespersocket=4 realmemory=64000
NodeName=r[1-2]n[01-02] \
    Feature="thin,ib" \
    Weight=10   # continued
NodeName=DEFAULT Sockets=1 ThreadsPerCore=2
NodeName=old[9-10],login Procs=4 Feature=old
Include /opt/slurm/etc/%c/more.conf
DownNodes=old9 State=DRAIN Reason="fan \#2"
NodeSet=thin Feature=thin
PartitionName=DEFAULT MaxTime=1-0
partitionname=batch nodes=thin,old[9-10] default=yes
PartitionName=all Nodes=ALL
PartitionName=empty Nodes=""
"#;

fn untidy(change: impl Fn(&str) -> Vec<u8>) -> Desk {
    let lab = Desk::new();
    lab.write("slurm.conf", change(UNTIDY));
    lab.write(
        "site/more.conf",
        change("NodeName=big Boards=2 SocketsPerBoard=2\n"),
    );
    lab
}

#[test]
fn an_untidy_folder_reads_the_same_however_it_was_saved() {
    let info = untidy(|text| text.into()).info().json();
    assert_eq!(
        (&info["nodes"], &info["cpus"]),
        (&json!(8), &json!(4 * 8 + 3 * 4 + 32))
    );
    assert_eq!(
        info["partitions"],
        json!({"batch": 6, "all": 8, "empty": 0})
    );
    assert_eq!(info["warnings"], json!([]));
    let changes: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace('\n', " \t\n").replace("    ", "\t").into(),
        |text| text.trim_end().into(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
    ];
    for change in changes {
        assert_eq!(untidy(change).info().json(), info);
    }
}

#[test]
fn nodes_are_in_the_order_of_their_names_and_start_as_configured() {
    let lab = untidy(|text| text.into());
    assert_eq!(
        lab.types("26.05", "sinfo -h -p all -o %N"),
        "big,login,old[9-10],r1n[01-02],r2n[01-02]"
    );
    assert_eq!(
        lab.types("26.05", "sinfo -h -p all -n old9 -o '%T %E'"),
        "drained fan #2"
    );
}

#[test]
fn counts_that_are_left_out_are_inferred_as_slurm_does() {
    for (keys, cpus, shape) in [
        ("", 1, [1, 1, 1]),
        ("CPUs=8", 8, [8, 1, 1]),
        ("CPUs=8 ThreadsPerCore=2", 8, [4, 1, 2]),
        (
            "CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2",
            8,
            [2, 4, 2],
        ),
        ("CPUs=7 Sockets=2 CoresPerSocket=4", 8, [2, 4, 1]),
        ("Boards=2 CoresPerSocket=4", 8, [2, 4, 1]),
    ] {
        let info = cluster(&format!("NodeName=n {keys}")).info().json();
        let found = ["sockets", "cores_per_socket", "threads_per_core"]
            .map(|key| &info["hardware"][0][key]);
        assert_eq!(
            (&info["cpus"], json!(found)),
            (&json!(cpus), json!(shape)),
            "{keys}"
        );
    }
}

#[test]
fn specialised_cores_come_from_a_count_or_a_list() {
    for (keys, cores) in [("CoreSpecCount=3", "3,6-7"), ("CpuSpecList=1,14", "0,7")] {
        let info = cluster(&format!(
            "NodeName=n Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 {keys}"
        ))
        .info()
        .json();
        assert_eq!(info["hardware"][0]["specialised_cores"], cores);
    }
}

#[test]
fn each_setting_is_sorted_and_what_would_change_results_warns() {
    let lab = cluster(&format!(
        "KillWait=9\nSlurmctldHost=head\nAccountingStoragePass=secret\nTopologyPlugin=topology/tree\nCacheGroups=0\n\
         PriorityWeightFairshare=0\nSchedulerParameters=bf_window=60,bf_continue,bf_busy_nodes,bf_intreval=5\n\
         NodeName=cloud State=CLOUD\n{SMALL}"
    ));
    let reply = lab.info();
    for words in [
        "slurm.conf:4: TopologyPlugin",
        "did you mean bf_interval?",
        "power saving",
    ] {
        assert!(reply.err.contains(words), "{words}: {}", reply.err);
    }
    assert!(!reply.out.contains("secret"));
    let info = reply.json();
    for (treatment, keys) in [
        (
            "emulated",
            &["KillWait", "PriorityWeightFairshare", "bf_window"][..],
        ),
        ("irrelevant", &["SlurmctldHost", "bf_continue"]),
        ("not_emulated", &["TopologyPlugin", "bf_busy_nodes"]),
        ("ignored", &["CacheGroups", "bf_intreval"]),
    ] {
        for key in keys {
            assert_eq!(setting(&info, key)["treatment"], treatment, "{key}");
        }
    }
    assert_eq!(
        setting(&lab.info_under("20.11").json(), "CacheGroups")["treatment"],
        "irrelevant"
    );
    let text = lab
        .dryrack("info --cluster slurm.conf --slurm 20.11")
        .exits(0)
        .out;
    assert!(
        text.contains("Not emulated, though it changes results\n  slurm.conf:4: TopologyPlugin=topology/tree: "),
        "{text}"
    );
}

#[test]
fn mistakes_name_their_line_and_cure() {
    for (line, words) in [
        ("KillWiat=5", "did you mean `KillWait`?"),
        ("NodeName=m RealMemroy=5", "did you mean `RealMemory`?"),
        ("NodeName=m RealMemory=64G", "write megabytes"),
        ("NodeName=n2", "node n2 is defined twice"),
        ("RealMemory=5", "belongs on a NodeName line"),
        ("PartitionName=q Nodes=n[1-3]", "defines `n3`"),
        ("PartitionName=q MaxTime=1h", "not a time"),
        ("SelectType=select/cons_trees", "did you mean `cons_tres`?"),
        (
            "SchedulerParameters=defer, bf_continue",
            "put no blanks in a list",
        ),
        ("NodeName={{ item }}", "fill in the template"),
        ("NodeName=m Reason=\"oops", "closing quote"),
        (
            "Include /etc/slurm/slurm.d/absent.conf",
            "copy it into the folder",
        ),
    ] {
        let reply = cluster(&format!("{SMALL}{line}\n")).info();
        reply.refused(words);
        reply.refused("slurm.conf:3: ");
    }
    cluster("KillWait=5\n").info().refused("defines no nodes");
    Desk::new().info().refused("no slurm.conf");
}

#[test]
fn an_inline_cluster_s_mistake_names_the_line_of_the_scenario() {
    let lab = folder(&[(
        "s.yaml",
        "version: 1\ncluster:\n  conf: |\n    NodeName=n1\n    KillWait=soon\n",
    )]);
    lab.dryrack("run s.yaml")
        .refused("s.yaml:5: `KillWait=soon`");
}

#[test]
fn select_linear_gives_whole_nodes() {
    let lab = cluster(&format!("SelectType=select/linear\n{SMALL}"));
    assert_eq!(
        lab.types("26.05", "srun -n1 printenv SLURM_JOB_CPUS_PER_NODE"),
        "4"
    );
}

#[test]
fn defaults_follow_the_release() {
    let policy = |release| {
        cluster(SMALL)
            .dryrack(&format!("info --cluster . --slurm {release}"))
            .exits(0)
            .out
    };
    assert!(
        policy("22.05")
            .contains("Jobs get whole nodes. Tasks are not bound. The queue is ordered by arrival")
    );
    assert!(policy("26.05").contains(
        "Jobs get whole cores and memory. Tasks are not bound. The queue is ordered by multi"
    ));
}

fn gpu_lab(gres_conf: &str, files: &[(&str, &str)]) -> Desk {
    let conf = "SelectTypeParameters=CR_Core\nTaskPlugin=task/affinity\nGresTypes=gpu\n\
                NodeName=n[1-2] Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 Gres=gpu:1\nPartitionName=p Nodes=ALL Default=YES";
    folder(&[&[("slurm.conf", conf), ("gres.conf", gres_conf)], files].concat())
}

#[test]
fn gres_conf_chooses_the_variables_that_name_gpus() {
    let echo =
        "srun --gres=gpu:1 bash -c 'echo cuda=$CUDA_VISIBLE_DEVICES rocr=$ROCR_VISIBLE_DEVICES'";
    for (release, gres_conf, printed) in [
        ("26.05", "Name=gpu File=/dev/nvidia0", "cuda=0 rocr=0"),
        (
            "26.05",
            "Name=gpu File=/dev/dri/renderD128 Flags=amd_gpu_env",
            "cuda= rocr=0",
        ),
        ("26.05", "AutoDetect=nvml", "cuda=0 rocr="),
        ("20.11", "AutoDetect=nvml", "cuda=0 rocr=0"),
    ] {
        assert_eq!(
            gpu_lab(gres_conf, &[]).types(release, echo),
            printed,
            "{release} {gres_conf}"
        );
    }
}

#[test]
fn autodetect_takes_a_gpu_s_cores_from_the_hardware_of_its_node() {
    let lab = gpu_lab(
        "AutoDetect=nvml",
        &[("hwloc.xml", &xml("")), ("hwloc/n[2].xml", &xml(GPU))],
    );
    let cpus = |node| {
        lab.types(
            "22.05",
            &format!("srun -w {node} --gres=gpu:1 bash -c 'taskset -cp $$' | cut -d: -f2"),
        )
    };
    assert_eq!([cpus("n1").trim(), cpus("n2").trim()], ["0,4", "2,6"]);
}

#[test]
fn hardware_that_differs_from_a_node_s_line_warns() {
    let lab = folder(&[
        ("slurm.conf", "NodeName=n Sockets=2 CoresPerSocket=8\n"),
        ("hwloc.xml", &xml("")),
    ]);
    assert!(
        lab.info()
            .exits(0)
            .err
            .contains("2:8:1, but its hardware has 2:2:2")
    );
}

/// As recorded from Slurm 22.05.8 and 26.05.3.
#[test]
fn a_node_configured_without_its_threads_is_numbered_by_release() {
    let conf = "SelectTypeParameters=CR_Core\nTaskPlugin=task/affinity\nNodeName=n CPUs=4\nPartitionName=p Nodes=n Default=YES";
    let lab = folder(&[("slurm.conf", conf), ("hwloc.xml", &xml(""))]);
    let masks = |release| {
        lab.types(
            release,
            "srun -n4 --cpu-bind=cores bash -c 'taskset -cp $$' | cut -d' ' -f6 | sort",
        )
    };
    assert_eq!(
        [masks("22.05"), masks("26.05")],
        ["0\n1\n4\n5", "0\n1\n2\n3"]
    );
}

/// For hwloc's file of a Raptor Lake, `slurmd -C` counts all cores on 22.05.8, and the performance cores on 26.05.3.
#[test]
fn efficiency_cores_are_left_out_unless_they_are_allowed() {
    let atoms =
        r#"<cpukind cpuset="0xcc"><info name="CoreType" value="IntelAtom"/></cpukind></topology>"#;
    let hybrid = xml("").replace("</topology>", atoms);
    let warnings = |release, line: &str| {
        let conf = format!("{line}\nPartitionName=p Nodes=ALL\n");
        folder(&[("slurm.conf", &conf), ("hwloc.xml", &hybrid)])
            .info_under(release)
            .json()["warnings"]
            .clone()
    };
    let all = "NodeName=n Sockets=2 CoresPerSocket=2 ThreadsPerCore=2";
    assert_eq!(warnings("22.05", all), json!([]));
    assert_eq!(
        warnings("26.05", &format!("SlurmdParameters=allow_ecores\n{all}")),
        json!([])
    );
    assert_eq!(
        warnings("26.05", "NodeName=n CoresPerSocket=2 ThreadsPerCore=2"),
        json!([])
    );
    assert!(
        warnings("26.05", all)
            .to_string()
            .contains("its hardware has 1:2:2")
    );
}

#[test]
fn backfill_tests_fewer_jobs_by_default_before_21_08() {
    let depth = |release: &str| {
        let config = dryrack::internals::Config::built_in(release.parse().unwrap()).unwrap();
        config.settings.scheduler.bf_max_job_test
    };
    assert_eq!([depth("20.11"), depth("21.08")], [100, 500]);
}

#[test]
fn every_file_that_was_read_is_a_source() {
    let lab = folder(&[
        (
            "slurm.conf",
            &format!("Include /etc/site/more.conf\n{SMALL}"),
        ),
        ("site/more.conf", "KillWait=5"),
        ("gres.conf", "Include devices"),
        ("devices", ""),
        ("hwloc/n1.xml", &xml("")),
        ("sacctmgr.txt", "add qos high"),
        ("notes.txt", ""),
    ]);
    let config = dryrack::internals::Config::open(lab.path(), None).unwrap();
    let names = config
        .sources
        .iter()
        .map(|path| path.strip_prefix(lab.path()).unwrap().to_str().unwrap());
    assert_eq!(
        itertools::sorted(names).collect::<Vec<_>>(),
        [
            "devices",
            "gres.conf",
            "hwloc/n1.xml",
            "sacctmgr.txt",
            "site/more.conf",
            "slurm.conf"
        ]
    );
}
