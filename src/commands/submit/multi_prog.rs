//! `srun --multi-prog`: a file that gives each rank its program.

use super::client::{Client, OrStatus};
use crate::base::Bits;
use crate::request::{Options, RankedProgram};

const MAX_RANK: u32 = 1 << 24;

/// Puts the file's lines into `options`. Without a task count, the highest rank that they name gives it.
pub(super) async fn read(client: Client<'_>, path: &str, options: &mut Options) -> OrStatus<()> {
    let unreadable = |_| client.fail(format_args!("Could not open multi_prog config file {path}"));
    let bytes = client.cx.host.read_file(path).await.map_err(unreadable)?;
    let text = String::from_utf8_lossy(&bytes).replace("\\\n", " ");
    let mut tasks = options
        .shape
        .tasks
        .or(options.shape.nodes.map(|(least, _)| least))
        .unwrap_or(1);
    for (number, line) in (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
    {
        let invalid = || {
            client.fail(format_args!(
                "Line {number} of configuration file {path} invalid"
            ))
        };
        let program = read_line(line).ok_or_else(invalid)?;
        let highest = program.ranks.as_ref().and_then(Bits::last).unwrap_or(0);
        if options.shape.tasks.is_some_and(|tasks| highest >= tasks) {
            client.error(format_args!("Invalid task id, {highest} >= ntasks"));
            return Err(invalid());
        }
        tasks = tasks.max(highest + 1);
        options.srun.programs.push(program);
    }
    options.shape.tasks = Some(tasks);
    let Some(rank) = (0..tasks.min(MAX_RANK)).find(|&rank| line_of(options, rank).is_none()) else {
        return Ok(());
    };
    Err(client.fail(format_args!(
        "Configuration file {path} invalid, no record for task id {rank}"
    )))
}

/// Only single quotes group words.
fn read_line(line: &str) -> Option<RankedProgram> {
    let mut words = vec![String::new()];
    let mut quoted = false;
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\'' => quoted = !quoted,
            '\\' if !quoted => words.last_mut()?.extend(letters.next()),
            _ if letter.is_whitespace() && !quoted => words.push(String::new()),
            _ => words.last_mut()?.push(letter),
        }
    }
    words.retain(|word| !word.is_empty());
    let (ranks, argv) = words.split_first().filter(|(_, argv)| !argv.is_empty())?;
    let ranks = if ranks == "*" {
        None
    } else {
        Some(Bits::parse_list(ranks, MAX_RANK)?)
    };
    Some(RankedProgram {
        ranks,
        argv: argv.to_vec(),
    })
}

fn line_of(options: &Options, rank: u32) -> Option<&RankedProgram> {
    options
        .srun
        .programs
        .iter()
        .find(|line| line.ranks.as_ref().is_none_or(|ranks| ranks.contains(rank)))
}

/// What the task of that rank runs. In a `--multi-prog` file, `%t` is the rank and `%o` its place on its line.
pub(super) fn command(options: &Options, rank: u32) -> Vec<String> {
    let Some(line) = line_of(options, rank) else {
        return options.operands.clone();
    };
    let offset = line.ranks.as_ref().map_or(rank as usize, |ranks| {
        ranks.iter().take_while(|&own| own < rank).count()
    });
    let fill = |word: &String| {
        word.replace("%t", &rank.to_string())
            .replace("%o", &offset.to_string())
    };
    line.argv
        .iter()
        .map(fill)
        .chain(options.operands.iter().skip(1).cloned())
        .collect()
}
