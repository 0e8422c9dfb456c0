//! Makes what the binary embeds: the library that live mode preloads, and the list of examples.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The architectures whose system calls `src/live/preload/calls.rs` has the numbers of.
const ARCHITECTURES: [&str; 5] = ["x86_64", "aarch64", "powerpc64", "riscv64", "loongarch64"];

fn main() {
    if !is_supported() {
        println!(
            "cargo::error=dryrack cannot be built for {}. It needs Linux with glibc, on one of these in its 64-bit \
             little-endian form: {}. Elsewhere, build and run it in a container or virtual machine, such as Debian's.",
            variable("TARGET").display(),
            ARCHITECTURES.join(", ")
        );
        return;
    }
    let out = PathBuf::from(variable("OUT_DIR"));
    compile_preload(&out.join("preload.so"));
    list_examples(&out.join("examples.rs"));
    // Each of Slurm's commands is a start of this binary, and would otherwise begin by relocating 14,000 pointers.
    if variable("TARGET") == "x86_64-unknown-linux-gnu" {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}

fn variable(name: &str) -> OsString {
    env::var_os(name).unwrap_or_else(|| panic!("cargo did not set {name}"))
}

fn is_supported() -> bool {
    let target = |property| env::var(format!("CARGO_CFG_TARGET_{property}")).unwrap_or_default();
    target("OS") == "linux"
        && target("ENV") == "gnu"
        && target("POINTER_WIDTH") == "64"
        && target("ENDIAN") == "little"
        && ARCHITECTURES.contains(&target("ARCH").as_str())
}

/// The library is no crate of its own, because `cargo package` drops nested crates.
fn compile_preload(library: &Path) {
    println!("cargo::rerun-if-changed=src/live/preload");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args([
        "--crate-type=cdylib",
        "--crate-name=preload",
        "--edition=2024",
        "-Copt-level=2",
        "-Cpanic=abort",
    ]);
    rustc
        .args(["-Clto", "-Cstrip=symbols", "--target"])
        .arg(variable("TARGET"));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    rustc.args(["src/live/preload/mod.rs", "-o"]).arg(library);
    assert!(
        rustc.status().is_ok_and(|status| status.success()),
        "cannot compile the preloaded library"
    );
}

/// Writes an expression: the name and the text of each scenario and script in `examples`.
fn list_examples(list: &Path) {
    let folder = Path::new(&variable("CARGO_MANIFEST_DIR")).join("examples");
    let mut paths = Vec::new();
    if let Ok(entries) = fs::read_dir(folder) {
        println!("cargo::rerun-if-changed=examples");
        paths.extend(entries.flatten().map(|entry| entry.path()));
    }
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "yaml" || extension == "sh")
    });
    paths.sort();
    let entry = |path: &PathBuf| {
        format!(
            "({:?}, include_str!({path:?})),",
            path.file_name().unwrap_or_default()
        )
    };
    fs::write(
        list,
        format!("&[{}]", paths.iter().map(entry).collect::<String>()),
    )
    .expect("cannot write to OUT_DIR");
}
