//! The HTML report, in headless Chromium.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::{Desk, Ran, ran};

const NAME: &str = "</script><script>hacked=1</script><img src=x onerror=hacked=1>";

/// The job runs for 10 of the 28 minutes, and then n1 is COMPLETING for 18.
const STUCK: &str = r#"version: 1
cluster:
  topology: "pack:2 numa:1 core:4 pu:2"
  conf: |
    TaskPlugin=task/affinity
    PrologFlags=Contain
    SchedulerParameters=batch_sched_delay=0
    NodeName=n[1-3]
    PartitionName=all Nodes=ALL Default=YES
timeline:
  - at: 0s
    fault: {slow_epilog: {nodes: n1, delay: 18m}}
  - at: 0s
    run: sbatch -J 'NAME' --exclusive --wrap "srun -J 'NAME' -n4 -c4 sleep 600"
"#;

const LARGE: &str = r#"version: 1
cluster:
  conf: |
    NodeName=n[00001-10000] CPUs=4
    PartitionName=all Nodes=ALL Default=YES
workload:
  jobs: 300
  arrival: {exponential: 1s}
  mix:
    - {weight: 1, sbatch: "-N64 --exclusive -t 60", steps: 1, runtime: {uniform: [20m, 30m]}}
"#;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1200,900 --enable-logging=stderr \
    --dump-dom";

fn chromium() -> &'static str {
    ["chromium", "chromium-browser", "google-chrome"]
        .into_iter()
        .find(|name| Command::new(name).arg("--version").output().is_ok())
        .expect("there is no Chromium on PATH")
}

/// What `probe.js` saw of a scenario's report.
fn browse(scenario: &str) -> Value {
    let lab = Desk::with("s.yaml", scenario);
    lab.dryrack("run s.yaml --report report.html").exits(0);
    let page = lab.read("report.html");
    assert!(page.len() < 10_000_000);
    let catcher = "<script>var errors = []; addEventListener('error', (event) => errors.push(event.message))</script>";
    let probe = format!("<script>{}</script></body>", include_str!("probe.js"));
    lab.write(
        "probed.html",
        page.replacen("<body>", &format!("<body>{catcher}"), 1)
            .replace("</body>", &probe),
    );

    let mut browser = Command::new(chromium());
    browser.args(FLAGS.split_whitespace());
    if nix::unistd::geteuid().is_root() {
        browser.arg("--no-sandbox");
    }
    browser.arg(format!(
        "--user-data-dir={}",
        lab.path().join("profile").display()
    ));
    let Ran {
        out: dom, err: log, ..
    } = ran(browser.arg(lab.path().join("probed.html")));
    assert!(!log.contains("CONSOLE"), "{log}");
    let seen = dom
        .rsplit("<pre id=\"seen\">")
        .next()
        .and_then(|rest| rest.split_once("</pre>"));
    let seen: Value = serde_json::from_str(seen.unwrap_or_else(|| panic!("{log}")).0).unwrap();
    assert_eq!(
        (&seen["errors"], &seen["redrawn"], &seen["picture"]),
        (&json!([]), &json!(true), &json!(true))
    );
    assert_ne!(seen["zoomed"], seen["whole"]);
    assert_eq!(seen["reset"], seen["whole"]);
    seen
}

#[track_caller]
fn says(seen: &Value, key: &str, words: &str) {
    assert!(
        seen[key].as_str().is_some_and(|text| text.contains(words)),
        "{key}: {}",
        seen[key]
    );
}

#[test]
#[ignore = "needs Chromium"]
fn hovering_tells_of_jobs_and_faults_and_names_stay_text() {
    let seen = browse(&STUCK.replace("NAME", NAME));
    says(&seen, "job", &format!("Job 1: {NAME}\nCOMPLETED"));
    says(&seen, "chosen", NAME);
    says(&seen, "later", "COMPLETING after job 1");
    says(&seen, "later", "Fault: slow_epilog");
    says(&seen, "figures", "0.30 node-hours lost to faults");
    // The data, the page's own script, and the two of this test.
    assert_eq!(
        (&seen["hacked"], &seen["scripts"]),
        (&json!(false), &json!(4))
    );
}

#[test]
#[ignore = "needs Chromium"]
fn ten_thousand_nodes_can_be_zoomed_and_hovered() {
    let seen = browse(LARGE);
    says(&seen, "whole", "on n00001 to n10000");
    says(&seen, "job", "256 CPUs on n0");
}

#[test]
fn the_same_run_gives_the_same_page() {
    let lab = Desk::with("s.yaml", STUCK);
    let pages = ["a.html", "b.html"].map(|page| {
        lab.dryrack(&format!("run s.yaml --report {page}")).exits(0);
        lab.read(page)
    });
    assert!(pages[0] == pages[1] && pages[0].contains("slow_epilog"));
}
