//! The preemption stories, on the releases that they were seen on.

use crate::{dryrack, files};

const RELEASES: [&str; 3] = ["21.08.4", "22.05.8", "26.05.3"];

fn run(story: &str, release: &str) -> (bool, String) {
    let done = dryrack()
        .args(["run", &format!("examples/{story}.yaml"), "--slurm", release])
        .output()
        .unwrap();
    (
        done.status.success(),
        String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into(),
    )
}

#[test]
fn the_ten_stories_pass_except_where_the_exempt_time_changed() {
    let stories = files("examples/preempt-*.yaml");
    assert_eq!(stories.len(), 10);
    for story in stories
        .iter()
        .map(|path| path.file_stem().unwrap().to_str().unwrap())
    {
        for release in RELEASES {
            let wanted = match story {
                "preempt-exempt-ignored" => release != "26.05.3",
                "preempt-after-a-day" => release == "26.05.3",
                _ => true,
            };
            let (passed, printed) = run(story, release);
            assert_eq!(passed, wanted, "{story} on {release}:\n{printed}");
        }
    }
}

#[test]
fn slurms_bugs_are_named_when_they_bite() {
    assert!(
        run("preempt-equal-tiers", "26.05")
            .1
            .contains("jobs 1 and 2 run on the same cores")
    );
    assert!(
        run("preempt-started-to-be-preempted", "26.05")
            .1
            .contains("job 2 was started only to be preempted by job 1")
    );
    assert!(
        !run("preempt-two-tiers", "26.05")
            .1
            .contains("as in real Slurm")
    );
}
