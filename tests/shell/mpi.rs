//! Where `mpirun` puts ranks. The right values are those of MPICH 4.0.2 on Slurm 22.05.8.

use super::*;

/// The job has 16 tasks on n1 and 4 on n2. `RANK` in `line` prints the name of its node.
fn nodes_of_ranks(line: &str) -> String {
    let line = line.replace("RANK", "sh -c 'echo $PMI_RANK $(hostname)'");
    let lines = format!(
        "#SBATCH -N2 -n20\nprintf 'n1\\nn1\\nn2\\n' > hosts\n{line} | sort -n | cut -dn -f2 | tr -d '\\n'"
    );
    let result = dry_run(&lines, &["--slurm", "22.05.8", "--json"])
        .exits(0)
        .json();
    result["script"]["output"][0]["text"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn ranks_fill_the_slots_in_order_and_start_again() {
    let all = format!("{}2222", "1".repeat(16));
    let cases = [
        ("mpirun -n 4 RANK", "1111"),
        ("mpirun --np=4 RANK", "1111"),
        ("mpirun -genv A=1 -env B 2 -n 2 RANK", "11"),
        ("mpirun RANK", &all),
        ("mpirun -n 0 RANK", &all),
        ("mpirun -n 22 RANK", &format!("{all}11")),
        ("mpirun -ppn 2 RANK", "1122"),
        ("mpirun -n 5 -ppn 2 RANK", "11221"),
        ("mpirun -n 2 RANK : -n 2 RANK", "1111"),
        ("mpirun -hosts n2 -n 2 RANK", "22"),
        ("mpirun -hosts n2:2,n1:1 RANK", "112"),
        ("mpirun -f hosts -n 5 RANK", "11211"),
        ("SLURM_EXPORT_ENV=NONE mpirun -n 1 RANK", "1"),
    ];
    for (line, nodes) in cases {
        assert_eq!(nodes_of_ranks(line), nodes, "{line}");
    }
}

#[test]
fn the_step_holds_only_the_nodes_that_have_ranks() {
    let lines = "#SBATCH -N2 -n20\nmpirun -n 4 ./solver\nmpirun -n 17 ./solver";
    let result = dry_run(lines, &["--json"]).json();
    assert_eq!(result["script"]["steps"][1]["nodes"], "n1");
    assert_eq!(result["script"]["steps"][2]["nodes"], "n[1-2]");
}

#[test]
fn the_status_is_the_bitwise_or_of_the_ranks() {
    dry_run("#SBATCH -n2\nmpirun sh -c 'exit $((PMI_RANK + 1))'", &[]).says("ends FAILED (3:0)");
}

#[test]
fn ranks_get_the_variables_of_the_launcher() {
    let lines = "#SBATCH -N2 --ntasks-per-node=4\n\
        mpirun -n 5 sh -c 'echo $PMI_RANK $SLURM_PROCID $SLURM_NTASKS $SLURMD_NODENAME'";
    dry_run(lines, &[]).says("3 0 8 n1").says("4 1 8 n1");
}
