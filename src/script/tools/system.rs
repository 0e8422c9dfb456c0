//! Tools that describe the process and its node.

use std::net::Ipv4Addr;

use super::{Flags, Ran, print_all};
use crate::base::Bits;
use crate::script::shell::Shell;

pub fn hostname(shell: &mut Shell, args: &[String]) -> Ran {
    let spec = "s/short f/fqdn i/ip-address I/all-ip-addresses";
    let flags = Flags::parse(args, spec)?;
    if !flags.operands.is_empty() {
        return Err("a name to set".into());
    }
    let name = &shell.seat.hostname;
    match flags.last_of("sfiI") {
        Some('s') => shell.print(name.split('.').next().unwrap_or(name)),
        Some('i') => shell.print(&address(shell)),
        Some('I') => shell.print(&format!("{} ", address(shell))),
        _ => shell.print(name),
    }
    Ok(0)
}

/// An emulated node has no address, so each gets one from a private network.
fn address(shell: &Shell) -> String {
    const LOGIN: Ipv4Addr = Ipv4Addr::new(10, 0, 0, 1);
    let node = shell.process.link.config().node_id(&shell.seat.hostname);
    let address = Ipv4Addr::from_bits(LOGIN.to_bits() + node.map_or(0, |node| node.0 + 1));
    shell.warn("the addresses of nodes are unknown, and are assumed to be in 10.0.0.0/8");
    address.to_string()
}

pub fn id(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "u/user g/group n/name")?;
    let user = &shell.seat.user;
    if flags.operands.iter().any(|name| *name != user.name) {
        return Err("another user".into());
    }
    shell.print(&match (flags.has('u'), flags.has('g'), flags.has('n')) {
        (true, false, true) => user.name.clone(),
        (true, false, false) => user.uid.to_string(),
        (false, true, true) => user.group.clone(),
        (false, true, false) => user.gid.to_string(),
        (false, false, false) => format!(
            "uid={}({}) gid={2}({3}) groups={2}({3})",
            user.uid, user.name, user.gid, user.group
        ),
        _ => return Err("these options together".into()),
    });
    Ok(0)
}

pub fn printenv(shell: &mut Shell, args: &[String]) -> Ran {
    let names = Flags::leading(args, "")?.operands;
    if names.is_empty() {
        let env = shell.vars.env();
        print_all(
            shell,
            env.iter().map(|(name, text)| format!("{name}={text}")),
        );
    }
    let mut status = 0;
    for name in names {
        match shell.vars.text(name) {
            Some(text) => shell.print(text),
            None => status = 1,
        }
    }
    Ok(status)
}

fn node_cpus(shell: &Shell) -> Option<Bits> {
    let config = shell.process.link.config();
    Some(
        config
            .kind(config.node_id(&shell.seat.hostname)?)
            .os_index
            .iter()
            .copied()
            .collect(),
    )
}

/// The process's affinity. The login node's is not known.
pub fn cpus(shell: &Shell) -> Option<Bits> {
    shell.seat.cpus.clone().or_else(|| node_cpus(shell))
}

pub fn nproc(shell: &mut Shell, args: &[String]) -> Ran {
    let unknown = "the CPUs of the login node";
    let setting = |name| {
        let first = shell.vars.text(name)?.split(',').next()?;
        first.trim().parse().ok().filter(|count| *count > 0)
    };
    let count = if Flags::parse(args, "a/all")?.has('a') {
        node_cpus(shell).ok_or(unknown)?.len()
    } else {
        let count = setting("OMP_NUM_THREADS").or_else(|| Some(cpus(shell)?.len()));
        let count = count.ok_or(unknown)?;
        setting("OMP_THREAD_LIMIT").map_or(count, |limit| count.min(limit))
    };
    shell.print(&count.to_string());
    Ok(0)
}
