//! The examples in docs/testing-tools.md work as they are printed.

use crate::lab::{Lab, printed, repository};

/// The fenced block whose first line is a comment with this file name.
fn example(name: &str) -> String {
    let page = std::fs::read_to_string(repository("docs/testing-tools.md")).unwrap();
    let (_, from_name) = page.split_once(&format!("\n# {name}\n")).expect(name);
    from_name.split("```").next().unwrap().into()
}

fn project() -> Option<Lab> {
    let lab = Lab::new();
    if !lab
        .command("pytest")
        .arg("--version")
        .output()
        .is_ok_and(|output| output.status.success())
    {
        println!("skipped: pytest is not installed");
        return None;
    }
    Some(lab)
}

#[test]
fn the_pytest_fixture_gives_each_test_a_cluster() {
    let Some(lab) = project() else { return };
    ["conftest.py", "test_jobs.py"]
        .iter()
        .for_each(|name| lab.write(name, &example(name)));
    assert!(printed(&mut lab.command("pytest")).contains("3 passed"));
}

#[test]
fn the_ci_job_passes_on_each_release_of_its_matrix() {
    let Some(lab) = project() else { return };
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
