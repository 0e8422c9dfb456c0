//! What dryrack is built with, and what it says of a platform that will not do.

#[path = "../../src/live/preload/calls.rs"]
mod calls;

use std::process::Command;

use itertools::Itertools;

use crate::common::{in_project, ran};
use crate::lab::{Lab, printed};

const RUST_VERSION: &str = env!("CARGO_PKG_RUST_VERSION");

#[test]
fn the_librarys_system_calls_have_this_architectures_numbers() {
    for (ours, right) in [
        (calls::CLOSE, libc::SYS_close),
        (calls::EXECVE, libc::SYS_execve),
        (calls::EXECVEAT, libc::SYS_execveat),
        (calls::FUTEX, libc::SYS_futex),
        (calls::GETCPU, libc::SYS_getcpu),
        (calls::GETTID, libc::SYS_gettid),
        (calls::OPENAT, libc::SYS_openat),
        (calls::READ, libc::SYS_read),
        (calls::SCHED_GETAFFINITY, libc::SYS_sched_getaffinity),
        (calls::SCHED_SETAFFINITY, libc::SYS_sched_setaffinity),
    ] {
        assert_eq!(ours, right);
    }
}

#[test]
fn the_build_refuses_an_unsupported_platform() {
    let lab = Lab::empty();
    printed(
        Command::new("rustc")
            .args(["--edition=2024", "-o"])
            .arg(lab.path("build"))
            .arg(in_project("build.rs")),
    );
    for (target, properties) in [
        ("aarch64-apple-darwin", "macos,,aarch64,64,little"),
        ("x86_64-pc-windows-gnu", "windows,gnu,x86_64,64,little"),
        ("x86_64-unknown-linux-musl", "linux,musl,x86_64,64,little"),
        ("x86_64-unknown-linux-gnux32", "linux,gnu,x86_64,32,little"),
        ("i686-unknown-linux-gnu", "linux,gnu,x86,32,little"),
        ("powerpc64-unknown-linux-gnu", "linux,gnu,powerpc64,64,big"),
        (
            "mips64el-unknown-linux-gnuabi64",
            "linux,gnu,mips64,64,little",
        ),
    ] {
        let names = ["OS", "ENV", "ARCH", "POINTER_WIDTH", "ENDIAN"]
            .map(|name| format!("CARGO_CFG_TARGET_{name}"));
        let mut build = lab.command("./build");
        build.env("TARGET", target);
        build.envs(names.iter().zip(properties.split(',')));
        ran(&mut build).says(&format!(
            "cargo::error=dryrack cannot be built for {target}. It needs Linux with glibc"
        ));
    }
}

#[test]
fn no_package_needs_a_later_rust_than_dryrack_states() {
    let numbers = |version: &str| -> Vec<u32> {
        let numbers = version.split('.').map(|number| number.parse().unwrap());
        numbers.pad_using(3, |_| 0).collect()
    };
    // Packages for other platforms are not built, and so may not have been downloaded.
    let metadata = ran(Command::new(env!("CARGO"))
        .args(["metadata", "--offline", "--locked", "--format-version=1"])
        .args(["--filter-platform", "host-tuple"])
        .current_dir(in_project("")))
    .exits(0)
    .json();
    let packages = metadata["packages"].as_array().unwrap();
    assert!(packages.iter().any(|package| package["name"] == "actix"));
    for package in packages {
        if let Some(needed) = package["rust_version"].as_str() {
            let name = &package["name"];
            assert!(
                numbers(needed) <= numbers(RUST_VERSION),
                "{name} needs Rust {needed}"
            );
        }
    }
}

/// `scripts/setup`, on a machine that has these versions and where nothing can be installed.
fn setup(lab: &Lab, rust: &str, hwloc: &str) -> Command {
    lab.write(
        "bin/rustc",
        &format!("#!/bin/sh\necho 'rustc {rust} (0 2026-01-01)'\n"),
    );
    for installer in ["sudo", "apt-get"] {
        lab.write(&format!("bin/{installer}"), "#!/bin/sh\nexit 9\n");
    }
    lab.write(
        "hwloc.pc",
        &format!("Name: hwloc\nDescription: hwloc\nVersion: {hwloc}\n"),
    );
    let path = format!(
        "{}:{}",
        lab.path("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let mut command = Command::new(in_project("scripts/setup"));
    command
        .env("PATH", path)
        .env("PKG_CONFIG_PATH", lab.path(""));
    command
}

#[test]
fn setup_refuses_an_old_rust_and_hwloc_3() {
    let lab = Lab::empty();
    let least = format!("{RUST_VERSION}.0");
    ran(&mut setup(&lab, &least, "2.9.0")).exits(0);
    ran(&mut setup(&lab, "1.1000.0-nightly", "2.12.1")).exits(0);
    ran(&mut setup(&lab, "1.88.0", "2.9.0"))
        .exits(1)
        .says(&format!(
            "needs Rust {RUST_VERSION} or later, and this is 1.88.0"
        ));
    ran(&mut setup(&lab, &least, "3.0.0a1"))
        .exits(1)
        .says("needs libhwloc 2, and pkg-config finds 3.0.0a1");
}
