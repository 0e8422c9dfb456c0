//! The virtual shell against real bash.

use std::fs::read_to_string;
use std::process::{Command, Stdio};

use super::*;

#[test]
fn the_language_prints_what_bash_does() {
    for path in files_in("tests/shell/language", "sh") {
        let folder = folder_with(&[("t.sh", &read_to_string(&path).unwrap())]);
        let emulated = timeline(&folder, &[("0s", "bash t.sh")], &[]).remove(0);
        assert_eq!(
            folder.path().read_dir().unwrap().count(),
            2,
            "virtual time wrote a file"
        );
        let mut bash = Command::new("bash");
        bash.args(["-c", "exec bash t.sh 2>&1"])
            .current_dir(folder.path())
            .env("LC_ALL", "C")
            .stdin(Stdio::null());
        assert_eq!(emulated, common::ran(&mut bash).out, "{}", path.display());
    }
}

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
