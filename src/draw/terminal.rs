//! A node as lines of text: a column for each core, and a row for each of its threads.

use std::fmt::Write;

use anstyle::{Ansi256Color, Style};
use itertools::Itertools;

use super::{Gpu, PALETTE, Picture, Scene, Use, printable};
use crate::base::Bits;
use crate::topology::Pu;

/// The columns that the cores of a row may take.
const WIDTH: usize = 84;

/// A map in lines of text with ANSI colours, which also reads without them.
pub fn terminal(picture: &Picture) -> String {
    let scene = Scene::new(picture);
    let bold = Style::new().bold();
    let mut text = format!("{bold}{}{bold:#}\n", printable(&picture.title));
    let label = |pu: &Pu| {
        if scene.has_ranks {
            scene.use_of(pu).symbol()
        } else {
            pu.os_index.to_string()
        }
    };
    let width = 1 + scene
        .pus
        .iter()
        .map(|pu| label(pu).len().max(pu.core.to_string().len()))
        .max()
        .unwrap_or(1);
    for domain in scene
        .pus
        .chunk_by(|a, b| (a.package, a.numa) == (b.package, b.numa))
    {
        let cpus: Bits = domain.iter().map(|pu| pu.os_index).collect();
        let _ = writeln!(
            text,
            "  socket {}, NUMA node {}: CPUs {}",
            domain[0].package,
            domain[0].numa,
            short(&cpus)
        );
        let cores: Vec<&[Pu]> = domain.chunk_by(|a, b| a.core == b.core).collect();
        for cores in cores.chunks(cores_per_row(&cores, width)) {
            text += &row("core", cores, |core| format!("{:>width$}", core[0].core));
            for thread in 0..cores.iter().map(|core| core.len()).max().unwrap_or(0) {
                text += &row(&format!("thread {thread}"), cores, |core| {
                    match core.get(thread) {
                        Some(pu) => painted(scene.use_of(pu), &format!("{:>width$}", label(pu))),
                        None => " ".repeat(width),
                    }
                });
            }
        }
    }
    text.extend(scene.gpus.iter().map(gpu_line));
    text.extend(scene.sharing().iter().map(|line| format!("  {line}\n")));
    text + &legend(&scene)
}

/// As many as fit, in rows of about the same length that split no L3 cache if they can help it.
fn cores_per_row(cores: &[&[Pu]], width: usize) -> usize {
    let per_cache = cores
        .iter()
        .take_while(|core| core[0].l3 == cores[0][0].l3)
        .count();
    let (unit, unit_width) = match per_cache * width + 2 {
        cache_width if cache_width <= WIDTH + 2 => (per_cache, cache_width),
        _ => (1, width),
    };
    let units = cores.len().div_ceil(unit);
    unit * units.div_ceil(units.div_ceil(((WIDTH + 2) / unit_width).max(1)))
}

fn row(heading: &str, cores: &[&[Pu]], cell: impl Fn(&[Pu]) -> String) -> String {
    let mut caches = cores
        .chunk_by(|a, b| a[0].l3 == b[0].l3)
        .map(|cache| cache.iter().map(|core| cell(core)).join(""));
    format!("    {heading:<9}{}\n", caches.join(" |").trim_end())
}

fn painted(used: &Use, text: &str) -> String {
    let on = |colour: u8| Ansi256Color(16).on(Ansi256Color(colour));
    let style = match used {
        Use::Rank { colour, .. } => on(PALETTE[*colour].0),
        Use::Shared(_) => on(250),
        Use::Idle | Use::Reserved | Use::Free => Style::new(),
    };
    format!("{style}{text}{style:#}")
}

/// Interleaved numbers make a long list, of which the start and the end say enough.
fn short(cpus: &Bits) -> String {
    let list = cpus.to_string();
    match list.split(',').collect::<Vec<_>>().as_slice() {
        [first, second, third, _, _, _, _, _, .., last] => {
            format!("{first},{second},{third},...,{last}")
        }
        _ => list,
    }
}

fn gpu_line(gpu: &Gpu) -> String {
    let numbers = |part: fn(&Pu) -> u32| gpu.near.iter().map(part).collect::<Bits>();
    let near = match gpu.near.as_slice() {
        [] => String::new(),
        _ => format!(
            ", near cores {} in NUMA node {}",
            numbers(|pu| pu.core),
            numbers(|pu| pu.numa)
        ),
    };
    let users = gpu
        .used
        .users()
        .map(|users| format!(": {}", painted(&gpu.used, &users)))
        .unwrap_or_default();
    format!("  {}{near}{users}\n", gpu.name)
}

fn legend(scene: &Scene) -> String {
    let numbers = if scene.has_ranks {
        "threads show ranks"
    } else {
        "threads show OS numbers"
    };
    let splits = scene
        .pus
        .iter()
        .tuple_windows()
        .any(|(a, b)| a.l3 != b.l3 && (a.package, a.numa) == (b.package, b.numa));
    let mut parts = vec![numbers.to_owned()];
    for (sign, meaning) in scene.legend() {
        parts.push(format!("{} {meaning}", sign.symbol()));
    }
    if splits {
        parts.push("| between L3 caches".into());
    }
    format!("  ({})\n", parts.join("; "))
}
