//! The preloaded library breaks no valid program.

use crate::lab::{Lab, printed, run};

/// Runs `sanitized.c`, built with `options`, on the login node and as a task.
fn works_when_built_with(options: &[&str]) -> Lab {
    let lab = Lab::new();
    lab.compile("sanitized", options);
    let output =
        lab.run("./sanitized 2>&1 && srun -w n2 ./sanitized 2>&1 && env -i ./sanitized 2>&1");
    assert_eq!(output, "1 1\n".repeat(3), "{options:?}");
    lab
}

#[test]
fn address_sanitizer_starts_finds_faults_and_keeps_its_options() {
    let lab = works_when_built_with(&["-fsanitize=address"]);
    let output = lab.run(
        "ASAN_OPTIONS=exitcode=42 srun ./sanitized overflow 2>report; echo $?; grep -c 'ERROR.*heap-buffer-overflow' report
         ASAN_OPTIONS=exitcode=42 srun printenv ASAN_OPTIONS; env -u ASAN_OPTIONS srun printenv ASAN_OPTIONS || echo unset
         LD_PRELOAD=$(cc -print-file-name=libasan.so) srun ./sanitized",
    );
    assert_eq!(output, "42\n1\nexitcode=42\nunset\n1 1\n");
    works_when_built_with(&["-fsanitize=address", "-DOWN_OPTIONS"]);
    works_when_built_with(&["-fsanitize=address", "-static-libasan"]);
}

#[test]
fn leak_and_undefined_behaviour_sanitizers_start() {
    works_when_built_with(&["-fsanitize=leak"]);
    works_when_built_with(&["-fsanitize=undefined"]);
}

#[test]
#[ignore = "needs a ThreadSanitizer that supports the kernel's address randomisation"]
fn thread_sanitizer_starts_and_sees_no_race() {
    works_when_built_with(&["-fsanitize=thread"]);
    works_when_built_with(&["-fsanitize=thread", "-static-libtsan"]);
}

#[test]
fn a_thread_with_the_least_stack_can_call_everything() {
    let lab = Lab::new();
    lab.compile("small_stack", &[]);
    // As many variables as environment modules make.
    let output = lab.run("export V{1..2000}=x; ./small_stack && srun ./small_stack");
    assert_eq!(output, "done\ndone\n");
}

#[test]
fn a_users_own_preloaded_libraries_are_kept() {
    let output = run(r#"list=$(printf 'libm.so.6:%.0s' {1..1000})libm.so.6
           LD_PRELOAD=$list srun sh -c 'echo "${LD_PRELOAD%:*}"; grep -c -m1 libm.so /proc/$$/maps; hostname' | sed "s/^$list\$/kept/""#);
    assert_eq!(output, "kept\n1\nn1\n");
}

#[test]
fn the_shell_of_system_and_popen_behaves_as_it_does_without_the_library() {
    let lab = Lab::new();
    lab.compile("shells", &[]);
    let natively = printed(&mut lab.command("./shells"));
    assert!(natively.contains("it's sh with 0"), "{natively}");
    assert_eq!(lab.run("./shells"), natively);
    assert_eq!(lab.run("srun ./shells"), natively);
}

#[test]
fn children_of_vfork_leave_no_memory_behind() {
    let lab = Lab::new();
    lab.compile("vforks", &[]);
    assert_eq!(lab.run("srun ./vforks"), "grew by 0 pages\n");
}
