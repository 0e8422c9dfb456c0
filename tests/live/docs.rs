//! The examples in docs/testing-tools.md work as they are printed.

use crate::common::project_file;
use crate::lab::{Lab, printed};

/// The fenced block whose first line is a comment with this file name.
fn example(name: &str) -> String {
    let page = project_file("docs/testing-tools.md");
    let (_, from_name) = page.split_once(&format!("\n# {name}\n")).expect(name);
    from_name.split("```").next().unwrap().into()
}

#[test]
#[ignore = "needs pytest"]
fn the_pytest_fixture_gives_each_test_a_cluster() {
    let lab = Lab::new();
    for name in ["conftest.py", "test_jobs.py"] {
        lab.write(name, &example(name));
    }
    assert!(printed(&mut lab.command("pytest")).contains("3 passed"));
}

#[test]
#[ignore = "needs pytest"]
fn the_ci_job_passes_on_each_release_of_its_matrix() {
    let lab = Lab::new();
    lab.write("test_tool.py", &example("test_tool.py"));
    let workflow: serde_yaml::Value =
        serde_yaml::from_str(&example(".github/workflows/slurm.yml")).unwrap();
    let job = &workflow["jobs"]["test"];
    let command = job["steps"].as_sequence().unwrap().last().unwrap()["run"]
        .as_str()
        .unwrap();
    for release in job["strategy"]["matrix"]["slurm"].as_sequence().unwrap() {
        let command = command.replace("${{ matrix.slurm }}", release.as_str().unwrap());
        assert!(printed(lab.command("bash").args(["-ec", &command])).contains("1 passed"));
    }
}
