//! A node as nested boxes: sockets, NUMA nodes, L3 caches, cores and threads, with each GPU in the box nearest to it.

use itertools::Itertools;
use maud::{Markup, PreEscaped, html};

use super::{Gpu, PALETTE, Picture, Scene, Use, printable};
use crate::topology::Pu;

/// The most that a picture grows across before its boxes wrap.
const WIDTH: usize = 1320;
const PADDING: usize = 6;
const GAP: usize = 5;
const LABEL_HEIGHT: usize = 17;
const THREAD: (usize, usize) = (32, 30);
/// A generous width for a character of the 12-pixel font.
const LETTER: usize = 7;

const STYLE: &str = "text{font:12px sans-serif;fill:#1c2430}.title{font-size:15px;font-weight:bold}\
    .big{font-size:13px;font-weight:bold;text-anchor:middle}.small{font-size:9px;fill:#4a5462;text-anchor:middle}\
    rect{stroke:#8b95a3}";

/// A level of the hardware.
struct Level {
    name: &'static str,
    number: fn(&Pu) -> Option<u32>,
    fill: &'static str,
}

const LEVELS: [Level; 3] = [
    Level {
        name: "Socket",
        number: |pu| Some(pu.package),
        fill: "#e3e7ed",
    },
    Level {
        name: "NUMA node",
        number: |pu| Some(pu.numa),
        fill: "#f1f4f8",
    },
    Level {
        name: "L3",
        number: |pu| pu.l3,
        fill: "#fbfaf3",
    },
];

/// A part of the picture, drawn from its own top left corner.
#[derive(Default)]
struct Block {
    width: usize,
    height: usize,
    markup: String,
}

impl Block {
    fn new((width, height): (usize, usize), markup: Markup) -> Self {
        Self {
            width,
            height,
            markup: markup.0,
        }
    }

    fn place(&mut self, inner: &Self, x: usize, y: usize) {
        self.markup +=
            &html! { g transform=(format!("translate({x} {y})")) { (PreEscaped(&inner.markup)) } }
                .0;
        self.width = self.width.max(x + inner.width);
        self.height = self.height.max(y + inner.height);
    }

    /// Side by side, in rows of about the same length that are no wider than `width`.
    fn flow(blocks: impl IntoIterator<Item = Self>, width: usize, gap: usize) -> Self {
        let blocks: Vec<Self> = blocks
            .into_iter()
            .filter(|block| block.height > 0)
            .collect();
        let widest = blocks.iter().map(|block| block.width).max().unwrap_or(0);
        let rows = blocks
            .len()
            .div_ceil(((width + gap) / (widest + gap)).max(1))
            .max(1);
        let mut whole = Self::default();
        for row in blocks.chunks(blocks.len().div_ceil(rows).max(1)) {
            let y = if whole.height == 0 {
                0
            } else {
                whole.height + gap.max(GAP)
            };
            let mut x = 0;
            for block in row {
                whole.place(block, x, y);
                x += block.width + gap;
            }
        }
        whole
    }

    fn stack(blocks: impl IntoIterator<Item = Self>) -> Self {
        Self::flow(blocks, 0, GAP)
    }

    fn framed(&self, label: &str, fill: &str) -> Self {
        let size = (
            self.width.max(label.len() * LETTER) + 2 * PADDING,
            LABEL_HEIGHT + self.height + PADDING + 2,
        );
        let frame = html! { rect width=(size.0) height=(size.1) rx="4" fill=(fill) {} text x=(PADDING) y="14" { (label) } };
        let mut block = Self::new(size, frame);
        block.place(self, PADDING, LABEL_HEIGHT + 2);
        block
    }

    fn line(text: &str, class: Option<&str>) -> Self {
        let text = shortened(&printable(text), 150);
        let letter = if class.is_some() { LETTER + 3 } else { LETTER };
        Self::new(
            (text.chars().count() * letter, LABEL_HEIGHT),
            html! { text class=[class] y="13" { (text) } },
        )
    }
}

/// One SVG document, with the pictures one below another.
pub fn svg(pictures: &[Picture]) -> String {
    let mut page = Block::default();
    page.place(
        &Block::flow(pictures.iter().map(node), 0, 5 * GAP),
        2 * GAP,
        2 * GAP,
    );
    let width = page.width + 2 * GAP;
    let height = page.height + 2 * GAP;
    let document = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox=(format!("0 0 {width} {height}")) {
            style { (PreEscaped(STYLE)) }
            rect width=(width) height=(height) fill="white" style="stroke:none" {}
            (PreEscaped(page.markup))
        }
    };
    document.0 + "\n"
}

fn node(picture: &Picture) -> Block {
    let scene = Scene::new(picture);
    let gpus: Vec<&Gpu> = scene.gpus.iter().collect();
    let parts = [
        Block::line(&picture.title, Some("title")),
        contents(&scene, scene.pus, &gpus, &LEVELS, WIDTH),
    ];
    let sharing = scene
        .sharing()
        .into_iter()
        .map(|line| Block::line(&line, None));
    Block::stack(parts.into_iter().chain(sharing).chain([legend(&scene)]))
}

/// The boxes of the first level that these threads have, or else their cores; and below them the GPUs that fit in none.
fn contents(scene: &Scene, pus: &[Pu], gpus: &[&Gpu], levels: &[Level], width: usize) -> Block {
    let mut loose = gpus.to_vec();
    let mut parts = Vec::new();
    let inner = match levels.split_first() {
        Some((level, deeper)) if pus.iter().all(|pu| (level.number)(pu).is_some()) => {
            for part in pus.chunk_by(|a, b| (level.number)(a) == (level.number)(b)) {
                let number = (level.number)(&part[0]);
                // A box that is the only one of its level says nothing more about a GPU.
                let narrows = part.len() < pus.len()
                    || deeper
                        .iter()
                        .any(|level| !part.iter().map(level.number).all_equal());
                let holds = |gpu: &&Gpu| {
                    narrows
                        && !gpu.near.is_empty()
                        && gpu.near.iter().all(|pu| (level.number)(pu) == number)
                };
                let own: Vec<&Gpu>;
                (own, loose) = loose.into_iter().partition(holds);
                let label = format!("{} {}", level.name, number.unwrap_or(0));
                parts.push(
                    contents(scene, part, &own, deeper, width - 2 * PADDING)
                        .framed(&label, level.fill),
                );
            }
            Block::flow(parts, width, GAP)
        }
        _ => Block::flow(
            pus.chunk_by(|a, b| a.core == b.core)
                .map(|threads| core(scene, threads)),
            width,
            2,
        ),
    };
    let gpus = Block::flow(loose.into_iter().map(gpu), inner.width.max(width / 4), GAP);
    Block::stack([inner, gpus])
}

fn fill(used: &Use) -> &'static str {
    match used {
        Use::Rank { colour, .. } => PALETTE[*colour].1,
        Use::Shared(_) => "#c9ced6",
        Use::Idle => "#fff3c4",
        Use::Reserved => "#9aa3af",
        Use::Free => "white",
    }
}

/// Its threads, one below another. Each has its OS number, small if it must leave room for a rank.
fn core(scene: &Scene, threads: &[Pu]) -> Block {
    let (width, height) = THREAD;
    let markup = html! {
        @for (row, pu) in threads.iter().enumerate() {
            @let (used, y) = (scene.use_of(pu), row * height);
            rect y=(y) width=(width) height=(height) fill=(fill(used)) {}
            @if scene.has_ranks {
                text.small x=(width / 2) y=(y + 10) { (pu.os_index) }
                @if *used != Use::Free { text.big x=(width / 2) y=(y + 25) { (used.symbol()) } }
            } @else {
                text x=(width / 2) y=(y + 20) text-anchor="middle" { (pu.os_index) }
            }
        }
    };
    Block::new((width, threads.len() * height), markup)
}

fn gpu(gpu: &Gpu) -> Block {
    let users = gpu
        .used
        .users()
        .map(|users| format!(": {}", shortened(&users, 24)))
        .unwrap_or_default();
    let label = shortened(&gpu.name, 32) + &users;
    let size = (label.chars().count() * LETTER + 2 * PADDING, 24);
    let markup = html! { rect width=(size.0) height=(size.1) rx="9" fill=(fill(&gpu.used)) {} text x=(PADDING + 2) y="16" { (label) } };
    Block::new(size, markup)
}

fn legend(scene: &Scene) -> Block {
    let numbers = if scene.has_ranks {
        "its OS number above its rank"
    } else {
        "its OS number"
    };
    let mut whole = Block::line(
        &format!("A column is a core. A cell is a thread, with {numbers}."),
        None,
    );
    for (sign, meaning) in scene.legend() {
        let key = html! {
            rect width="18" height="16" fill=(fill(&sign)) {}
            @if sign != Use::Free { text.big x="9" y="12" { (sign.symbol()) } }
            text x="23" y="13" { (meaning) }
        };
        whole.place(
            &Block::new((23 + meaning.len() * LETTER, LABEL_HEIGHT), key),
            whole.width + GAP,
            0,
        );
    }
    whole
}

fn shortened(text: &str, most: usize) -> String {
    text.char_indices()
        .nth(most)
        .map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
