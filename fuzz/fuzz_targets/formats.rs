//! Any format or sort order for the commands that print tables is printed or refused.
#![no_main]

const OPTIONS: [&str; 9] = [
    "squeue -o",
    "squeue -O",
    "squeue -S",
    "squeue -s -o",
    "sinfo -o",
    "sinfo -O",
    "sinfo -S",
    "sacct -o",
    "sacct -S",
];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut cluster = dryrack::Cluster::builder().build().unwrap();
    cluster
        .run("sbatch --wrap 'srun sleep 9'; sbatch -H -a 1-3 --wrap true; sleep 1")
        .unwrap();
    for option in OPTIONS {
        let _ = cluster.run(&format!("{option} '{}'", text.replace('\'', "")));
    }
});
