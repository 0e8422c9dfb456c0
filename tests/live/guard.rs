//! Nothing reaches the machine's own Slurm.
//!
//! The machine may have one. So each test puts decoys in its place, and names them by their path or with a `PATH` that
//! has nothing before them: if the guard fails, it is a decoy that runs.

use std::fs;

use itertools::Itertools;

use crate::common::{PROGRAM, ran};
use crate::lab::{Lab, printed, run};

/// What Slurm's makefiles install from 20.02 to 26.05, and Debian's names for its daemons.
const NOT_EMULATED: &str = "\
    slurmctld slurmd slurmdbd slurmrestd slurmstepd slurmsmwd sackd slurmctld-wlm slurmd-wlm slurmstepd-wlm \
    sattach sbcast scrontab scrun sh5util strigger sview swait \
    capmc_resume capmc_suspend netloc_to_topology seff sgather sjobexitmod sjstat smail";
const OTHERS: &str = "sacct sacctmgr salloc sbatch scancel scontrol sdiag sinfo sprio squeue sreport srun sshare sstat";

/// A lab whose folder `site` has a decoy for each of Slurm's programs.
fn site() -> Lab {
    let lab = Lab::new();
    for name in NOT_EMULATED.split(' ').chain(OTHERS.split(' ')) {
        lab.write(&format!("site/{name}"), "#!/bin/sh\necho decoy\n");
    }
    lab
}

#[test]
fn no_name_leads_to_the_machines_program() {
    let output = site().run(&format!(
        "for name in {NOT_EMULATED}; do site/$name 2>&1; echo $?; done
         for name in {OTHERS}; do site/$name --version 2>&1 | grep -c decoy; done | uniq"
    ));
    let refusals = NOT_EMULATED
        .split(' ')
        .map(|name| format!("{name}: not emulated by dryrack\n1\n"))
        .join("");
    assert_eq!(output, refusals + "0\n");
}

#[test]
fn no_function_that_starts_a_program_goes_round_the_guard() {
    let lab = site();
    lab.compile("routes", &[]);
    let routes = "execl execle execlp execv execve execvp execvpe fexecve execveat execveat_of_file \
                  syscall_execve syscall_execveat posix_spawn posix_spawnp system popen wordexp";
    lab.write(
        "report",
        "#!/bin/sh\n/bin/cat $SLURM_CONF | /bin/grep -v '^#'\n",
    );
    lab.write(
        "all",
        &format!(
            "#!/bin/sh
             for route in {routes}; do for env in kept emptied; do
               echo $route $env $(./routes $route $env $PWD/site/slurmctld 2>&1) $(./routes $route $env $PWD/report)
             done; done
             for route in execlp execvp execvpe posix_spawnp system popen wordexp; do
               echo $route by name $(/usr/bin/env -i PATH=$PWD/site ./routes $route kept slurmctld 2>&1)
             done"
        ),
    );
    let refusal = "slurmctld: not emulated by dryrack";
    for output in [lab.run("./all"), lab.run("srun ./all")] {
        let (by_name, by_path): (Vec<_>, Vec<_>) =
            output.lines().partition(|line| line.contains("by name"));
        assert_eq!((by_path.len(), by_name.len()), (2 * 17, 7), "{output}");
        let guarded = format!("{refusal} ThisClusterIsEmulatedByDryrack");
        assert!(
            by_path.iter().all(|line| line.ends_with(&guarded)),
            "{output}"
        );
        assert!(
            by_name.iter().all(|line| line.ends_with(refusal)),
            "{output}"
        );
    }
}

#[test]
fn a_link_of_another_name_or_a_static_parent_does_not_either() {
    let lab = site();
    lab.compile("decoy", &[]);
    lab.compile("routes", &["-static"]);
    fs::rename(lab.path("decoy"), lab.path("site/slurmd")).unwrap();
    let output =
        lab.run("ln -s site/slurmd other; ./other 2>&1; ./routes execv kept site/slurmd 2>&1; :");
    assert_eq!(output, "slurmd: not emulated by dryrack\n".repeat(2));
}

#[test]
fn what_dryrack_itself_starts_is_guarded() {
    let lab = site();
    let refusal = "slurmctld: not emulated by dryrack";
    ran(lab.command(PROGRAM).args(["exec", "--", "site/slurmctld"]))
        .exits(1)
        .says(refusal);
    let output = lab.run(
        "srun=$(command -v srun) salloc=$(command -v salloc)
         for program in slurmctld site/slurmctld ./site/slurmctld $PWD/site/slurmctld; do
           PATH=$PWD/site:$PATH $srun -Q $program; PATH=$PWD/site $salloc -Q $program
         done 2>&1 | grep -v ^srun:",
    );
    assert_eq!(output, format!("{refusal}\n").repeat(8));
}

#[test]
fn a_command_that_is_called_from_outside_guards_its_child() {
    let lab = site();
    let script = "trap 'dryrack down' EXIT; dryrack up --cluster cluster >/dev/null
                  salloc=$(eval \"$(dryrack env)\"; echo $DRYRACK_FOLDER/bin/salloc)
                  $salloc -Q -w n2 /bin/sh -c 'site/srun /bin/hostname'";
    assert_eq!(printed(lab.command("bash").args(["-c", script])), "n2\n");
}

#[test]
fn a_cluster_that_has_gone_leaves_no_way_to_the_machines_programs() {
    let script = "dryrack up --cluster cluster >/dev/null; eval \"$(dryrack env)\"
                  exec bash -c 'dryrack down --remove; site/sbatch; echo $?'";
    assert_eq!(
        printed(site().command("bash").args(["-c", script])),
        "127\n"
    );
}

#[test]
fn no_path_and_no_environment_leads_to_another_srun() {
    let lab = site();
    let site = lab.path("site").display().to_string();
    lab.write(
        "login.sh",
        &format!("#!/bin/bash -l\nPATH={site}\nsrun /bin/hostname\n"),
    );
    lab.write(
        "plain.sh",
        &format!("#!/bin/sh\nPATH={site}\nsrun /bin/hostname\n"),
    );
    let output = lab.run(
        "sbatch -Q -w n2 -o login.out login.sh
         sbatch -Q -w n2 -o none.out --export=NONE plain.sh
         env -i site/srun -w n1 /bin/hostname
         env -i PATH=$PWD/site /bin/sh -c 'srun -w n1 /bin/hostname'
         env -u LD_PRELOAD -u SLURM_CONF site/srun -w n1 hostname
         until_true 30 grep -q n2 login.out; until_true 30 test -s none.out; tail -qn1 login.out none.out",
    );
    assert_eq!(output, "n1\nn1\nn1\nn2\nn2\n");
}

#[test]
fn a_shell_with_the_usual_path_finds_the_clusters_commands() {
    let script =
        format!("env -i sh -c 'command -v srun; test /usr/bin/srun -ef \"$0\"' '{PROGRAM}'");
    assert_eq!(run(&script), "/usr/bin/srun\n");
}

#[test]
fn salloc_finds_no_other_srun() {
    let output = site().run(
        "salloc=$(command -v salloc)
         for program in srun site/srun ./site/srun; do PATH=$PWD/site $salloc -Q -w n2 $program /bin/hostname; done",
    );
    assert_eq!(output, "n2\nn2\nn2\n");
}

#[test]
fn every_program_has_a_slurm_conf_that_names_no_controller() {
    let output =
        run("SLURM_CONF=site.conf sh -c 'cat $SLURM_CONF'; env -i sh -c 'cat $SLURM_CONF'");
    let settings = output.lines().filter(|line| !line.starts_with('#'));
    assert_eq!(
        settings.collect_vec(),
        ["ThisClusterIsEmulatedByDryrack"; 2]
    );
}

#[test]
fn a_cluster_under_another_keeps_to_itself() {
    let inner = "dryrack exec --cluster cluster -- env -i sh -c 'site/squeue -h | wc -l; site/srun /bin/hostname'";
    let script = format!("sbatch -QH --wrap true; srun -w n2 {inner}; squeue -h -t PD | wc -l");
    assert_eq!(site().run(&script), "0\nn1\n1\n");
}
