//! Runs scripts in real bash and in the virtual shell, each in an empty folder of its own.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::common::{Desk, ran};

/// Scripts share a process, and a run reports no more than 100 doubts.
const BATCH: usize = 40;
const MARK: &str = "=== the script ended with ";

pub struct Comparison {
    pub script: String,
    /// Standard output, and then the status.
    pub real: String,
    pub emulated: String,
    /// Why the virtual shell gave no verdict.
    pub doubt: Option<String>,
}

impl Comparison {
    pub fn is_wrong(&self) -> bool {
        self.doubt.is_none() && self.real != self.emulated
    }
}

pub fn compare(scripts: &[String]) -> Vec<Comparison> {
    scripts.chunks(BATCH).flat_map(compare_batch).collect()
}

fn compare_batch(scripts: &[String]) -> Vec<Comparison> {
    let desk = Desk::new();
    let mut driver = String::from("export LC_ALL=C TZ=UTC\n");
    for (number, script) in scripts.iter().enumerate() {
        desk.write(&format!("case{number}.sh"), format!("{script}\n"));
        desk.write(&format!("{number}/.keep"), "");
        driver += &format!(
            "cd {number}; bash ../case{number}.sh 2> /dev/null < /dev/null\n\
             echo \"{MARK}$?\"; cd ..\n"
        );
    }
    desk.write("driver.sh", driver);
    let scenario = json!({"timeline": [{"at": "0s", "run": "bash driver.sh"}]});
    desk.write("s.yaml", scenario.to_string());

    // The virtual shell goes first, as it reads the real folder and changes nothing in it.
    let emulated = desk.dryrack("run s.yaml --json");
    assert_ne!(emulated.status, Some(2), "{}", emulated.err);
    let report = emulated.json();
    let emulated = results(report["transcript"][0]["output"].as_str().unwrap());
    let real = ran(Command::new("bash")
        .arg("driver.sh")
        .current_dir(desk.path())
        .env_clear()
        .envs([
            ("HOME", "/home/user"),
            ("PATH", "/usr/local/bin:/usr/bin:/bin"),
        ])
        .stdin(Stdio::null()));
    let real = results(&real.out);
    assert_eq!(real.len(), scripts.len());
    if let Some(script) = scripts.get(emulated.len()) {
        panic!("this did not end in the virtual shell:\n{script}");
    }

    let doubts = report["doubts"].as_array().unwrap();
    let doubt_in = |number: usize| {
        let mut texts = doubts.iter().map(|doubt| doubt["what"].as_str().unwrap());
        texts.find(|text| text.contains(&format!("case{number}.sh:")))
    };
    itertools::izip!(0.., scripts, real, emulated)
        .map(|(number, script, real, emulated)| Comparison {
            script: script.clone(),
            real,
            emulated,
            doubt: doubt_in(number).map(str::to_owned),
        })
        .collect()
}

fn results(mut output: &str) -> Vec<String> {
    let mut results = Vec::new();
    while let Some((printed, rest)) = output.split_once(MARK) {
        let (status, rest) = rest.split_once('\n').unwrap();
        results.push(format!("{printed}(status {status})"));
        output = rest;
    }
    results
}
