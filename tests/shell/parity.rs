//! Jobs in virtual time against the same jobs live.

use std::fs::read_to_string;

use super::*;

const SUBMIT: &str = "
    sbatch --wait -o out job.sh > /dev/null
    while [[ -n $(squeue -h) ]]; do sleep 0.05; done
    sacct -nP -o JobID,JobName,State,ExitCode,AllocCPUS,NTasks,NodeList
    touch out
    grep -v '^srun: \\|error: ' out || true";

#[test]
fn jobs_have_the_steps_and_states_that_they_have_live() {
    let scripts = files_in("tests/shell/scripts", "sh");
    assert!(scripts.len() >= 20);
    let compare = |path: &PathBuf| {
        let folder = folder_with(&[("job.sh", &read_to_string(path).unwrap())]);
        let emulated = timeline(&folder, &[("0s", SUBMIT)], &[]).remove(0);
        let live = common::ran(
            dryrack()
                .current_dir(folder.path())
                .arg("exec")
                .arg("--cluster")
                .arg(cluster())
                .args(["--", "bash", "-c", SUBMIT]),
        );
        assert_has(&emulated, &[".batch|", ".0|"]);
        assert_eq!(emulated, live.out, "{}\n{}", path.display(), live.err);
    };
    std::thread::scope(|scope| {
        for some in scripts.chunks(6) {
            scope.spawn(move || {
                for script in some {
                    compare(script);
                }
            });
        }
    });
}
