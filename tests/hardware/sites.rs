//! Real sites' folders, against what slurmctld made of them.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::common::{Desk, in_shared};
use crate::lab::{Cluster, files_in};

fn copy(folder: &Path, to: &str, lab: &Desk, change: fn(String) -> String) {
    for path in files_in(folder) {
        let name = format!("{to}{}", path.file_name().unwrap().display());
        if path.is_dir() {
            copy(&path, &format!("{name}/"), lab, change);
        } else {
            lab.write(&name, change(fs::read_to_string(path).unwrap()));
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_every_site_has_its_nodes_and_runs_a_job() {
    let sites = in_shared("sites");
    let as_windows_saves = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for site in files_in(&sites)
        .iter()
        .filter(|site| site.join("expected.json").exists())
    {
        let expected: Value =
            serde_json::from_slice(&fs::read(site.join("expected.json")).unwrap()).unwrap();
        for (release, change) in [
            ("22.05", as_windows_saves as fn(String) -> String),
            ("26.05", |text| text),
        ] {
            let lab = Desk::new();
            copy(site, "", &lab, change);
            let info = lab.info_under(release).json();
            for key in ["nodes", "cpus", "partitions"] {
                assert_eq!(info[key], expected[key], "{}", site.display());
            }
            let partition = expected["partitions"]
                .as_object()
                .unwrap()
                .keys()
                .next()
                .unwrap();
            let resume = if site.ends_with("eda-onprem") {
                "scontrol update NodeName=ALL State=RESUME; "
            } else {
                ""
            };
            // Its default memory is above its own limit, so that real Slurm too leaves a plain job pending.
            let memory = if site.ends_with("edison") {
                "--mem=1G"
            } else {
                ""
            };
            let job = format!(
                "{resume}sbatch -Q --wait -p {partition} {memory} --wrap 'srun sleep 5'; sacct -nXP -o State"
            );
            assert_eq!(lab.types(release, &job), "COMPLETED", "{}", site.display());
        }
    }
}
