//! Any options for `sbatch`, and after a line break for `srun`, are placed or refused.
#![no_main]

fn quoted(words: &str) -> String {
    words
        .split_whitespace()
        .map(|word| format!("'{}' ", word.replace('\'', "")))
        .collect()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (job, step) = text.split_once('\n').unwrap_or((text, ""));
    let mut cluster = dryrack::Cluster::builder().build().unwrap();
    let _ = cluster.run(&format!(
        "sbatch --wrap 'sleep 9' {} & sleep 1; srun --jobid=1 {} true & sleep 1",
        quoted(job),
        quoted(step)
    ));
});
