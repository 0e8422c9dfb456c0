//! A whole run: backfill under 110% load, with ten jobs for each node.

use divan::Bencher;
use divan::counter::ItemsCount;
use dryrack::internals::Scenario;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const LOAD: &str = include_str!("load.yaml");

#[divan::bench(args = [100, 1000, 10_000], sample_count = 5)]
fn nodes(bencher: Bencher<'_, '_>, nodes: u64) {
    let text = LOAD
        .replace("-100000]", &format!("-{nodes:06}]"))
        .replace("jobs: 1000000", &format!("jobs: {}", nodes * 10))
        .replace("26ms", &format!("{}ms", 2_600_000 / nodes));
    let scenario = Scenario::parse(&text, "load.yaml".as_ref()).expect("the scenario is valid");
    bencher
        .counter(ItemsCount::new(nodes * 10))
        .bench_local(|| {
            let outcome = scenario.run().expect("the scenario runs");
            assert!(outcome.passed && outcome.summary.jobs == nodes * 10);
        });
}

fn main() {
    divan::main();
}
