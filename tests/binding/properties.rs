//! What holds for any request, tried on seeded random ones.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::answers;

const RELEASES: [&str; 6] = [
    "20.02.7", "20.11.7", "21.08.4", "22.05.8", "24.11.7", "26.05.3",
];
/// `#` stands for a number.
const SHARED: &str = "-N#|-N1-#|-n#|-n#|-c#|-c#|--ntasks-per-node=#|--ntasks-per-socket=#|\
    --ntasks-per-core=#|--threads-per-core=#|-B #:#|--hint=nomultithread|\
    --hint=multithread|--hint=memory_bound|-m block:block|-m cyclic:fcyclic|-m plane=#|\
    -m block,Pack|--exclusive|-O|--gres=gpu:#|--gpus=#|--gpus-per-task=#|\
    --ntasks-per-gpu=#|--cpus-per-gpu=#|--mem=#|--mem-per-cpu=#|-w n2|\
    --gpus-per-socket=# --sockets-per-node=#|--mem-per-gpu=#|--mincpus=#|-x n1|\
    --gres-flags=enforce-binding";
const OF_STEPS: &str = "--exact|--overlap|--cpu-bind=cores|--cpu-bind=threads|--cpu-bind=sockets|\
    --cpu-bind=none|--cpu-bind=rank|--cpu-bind=map_cpu:#,#|--cpu-bind=mask_cpu:#,#|\
    --gpu-bind=closest|--gpu-bind=single:#|--gpu-bind=per_task:#|--gpu-bind=map_gpu:#*#|\
    -r#";

fn options(random: &mut ChaCha8Rng, pool: &str, numbers: &[u32]) -> String {
    let pool: Vec<&str> = pool.split('|').collect();
    let chosen: Vec<&str> = (0..random.random_range(0..4))
        .map(|_| *pool.choose(random).unwrap())
        .collect();
    let fill = |letter| {
        if letter == '#' {
            numbers.choose(random).unwrap().to_string()
        } else {
            String::from(letter)
        }
    };
    chosen.join(" ").chars().map(fill).collect()
}

/// Answers random cases on every cluster and recorded release, and returns how many were placed.
fn check_all(numbers: &[u32], check: impl Fn(&str, &[Value])) -> usize {
    let (mut random, mut placed) = (ChaCha8Rng::seed_from_u64(1), 0);
    for (cluster, release) in itertools::iproduct!(["xeon", "quad", "smt4", "unlike"], RELEASES) {
        let case = |_| {
            let job = options(&mut random, SHARED, numbers);
            let step = [SHARED, OF_STEPS]
                .map(|pool| options(&mut random, pool, numbers))
                .join(" ");
            let busy = vec!["-n3"; random.random_range(0..2)];
            format!("{}\n", json!({ "busy": busy, "job": job, "step": step }))
        };
        let lines: String = (0..200).map(case).collect();
        for (line, answer) in lines.lines().zip(answers(cluster, release, &lines)) {
            if let Some(tasks) = answer["tasks"].as_array() {
                check(&format!("{cluster} on {release}: {line}"), tasks);
                placed += 1;
            }
        }
    }
    placed
}

fn mask_of(list: &str) -> u64 {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        first.parse::<u32>().unwrap()..=last.parse().unwrap()
    };
    list.split(',').flat_map(range).map(|cpu| 1u64 << cpu).sum()
}

fn check_masks(case: &str, tasks: &[Value]) {
    assert!(!tasks.is_empty(), "{case}");
    for (rank, task) in tasks.iter().enumerate() {
        let text = |key: &str| task[key].as_str().unwrap();
        let mask = u64::from_str_radix(&text("mask")[2..], 16).unwrap();
        assert_ne!(mask, 0, "{case}");
        assert_eq!(mask, mask_of(text("cpus")), "{case}");
        assert_eq!(
            mask & !mask_of(text("job_cpus")),
            0,
            "rank {rank} leaves the job: {case}"
        );
        assert_eq!(task["rank"], rank, "{case}");
        assert_ne!(task["gpus"], "", "{case}");
    }
}

#[test]
fn a_mask_is_never_empty_and_never_leaves_the_job() {
    assert!(check_all(&[1, 1, 1, 2, 2, 2, 3, 4, 6], check_masks) > 1000);
}

#[test]
fn extreme_counts_are_answered_too() {
    assert!(
        check_all(
            &[
                0,
                1,
                2,
                512,
                65_534,
                65_535,
                65_536,
                i32::MAX as u32,
                u32::MAX
            ],
            check_masks
        ) > 200
    );
}
