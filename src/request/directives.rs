//! The options at the head of a batch script: `#SBATCH` lines, and those of PBS and LSF.

use super::ParseError;

/// `#PBS` and `#BSUB` lines count even after this many commands.
const FOREIGN_COMMANDS: usize = 100;

/// The words of all `#SBATCH` lines before the first command.
pub(super) fn sbatch(
    script: &str,
    file: &str,
    notices: &mut Vec<String>,
) -> Result<Vec<String>, ParseError> {
    if lines_before(script, 0).any(|(_, line)| line.starts_with("#SLURM")) {
        notices.push(
            "error: Change from #SLURM to #SBATCH in your script and verify the options are valid in sbatch".into(),
        );
    }
    let mut words = Vec::new();
    for (number, line) in lines_before(script, 0) {
        let Some(rest) = line
            .strip_prefix("#SBATCH")
            .or_else(|| line.strip_prefix("#SLURM"))
        else {
            continue;
        };
        let line = split(rest, file, number)?;
        if line
            .first()
            .is_some_and(|word| ["hetjob", "packjob", ":"].contains(&word.to_lowercase().as_str()))
        {
            return Err(ParseError::heterogeneous());
        }
        words.extend(line);
    }
    Ok(words)
}

/// The `#BSUB` lines or else the `#PBS` lines, as `sbatch`'s own options.
pub(super) fn foreign(
    script: &str,
    file: &str,
    notices: &mut Vec<String>,
) -> Result<Vec<String>, ParseError> {
    type Translate = fn(char, &str) -> Option<Vec<String>>;
    for (mark, plain, translate) in [("#BSUB", "x", lsf as Translate), ("#PBS", "hIVz", pbs)] {
        let mut words = Vec::new();
        for (number, line) in lines_before(script, FOREIGN_COMMANDS) {
            words.extend(
                line.strip_prefix(mark)
                    .map(|rest| split(rest, file, number))
                    .transpose()?
                    .unwrap_or_default(),
            );
        }
        if words.is_empty() {
            continue;
        }
        let (mut words, mut options) = (words.into_iter(), Vec::new());
        while let Some(word) = words.next() {
            let Some(letter) = word.strip_prefix('-').and_then(|rest| rest.chars().next()) else {
                return Err(ParseError::fatal(format!("Invalid argument: {word}")));
            };
            let value = match &word[1 + letter.len_utf8()..] {
                "" if !plain.contains(letter) => words.next().unwrap_or_default(),
                attached => attached.into(),
            };
            match translate(letter, &value) {
                Some(translated) => options.extend(translated),
                None => notices.push(format!(
                    "warning: {mark} -{letter} {value} is not emulated by dryrack, and is ignored"
                )),
            }
        }
        return Ok(options);
    }
    Ok(Vec::new())
}

/// The numbered lines that have at most that many commands before them.
fn lines_before(script: &str, mut commands: usize) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(script.lines()).take_while(move |(_, line)| {
        let is_command = line
            .trim_start()
            .chars()
            .next()
            .is_some_and(|first| first != '#');
        commands
            .checked_sub(is_command.into())
            .map(|left| commands = left)
            .is_some()
    })
}

/// Quotes group, a backslash protects the next character, `#` ends the line, and nothing is expanded.
fn split(line: &str, file: &str, number: usize) -> Result<Vec<String>, ParseError> {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    let (mut letters, mut start) = (line.char_indices(), 0);
    while let Some((place, letter)) = letters.next() {
        match (quote, letter) {
            (_, '\\') => word.extend(letters.next().map(|(_, letter)| letter)),
            (Some(open), _) if letter == open => quote = None,
            (None, '"' | '\'') => quote = Some(letter),
            (None, '#') => break,
            (None, _) if letter.is_whitespace() => {
                words.push(std::mem::take(&mut word));
                start = place;
            }
            _ => word.push(letter),
        }
    }
    if let Some(open) = quote {
        let lines = vec![format!(
            "fatal: {file}: line {number}: Unmatched `{open}` in [{}]",
            &line[start..]
        )];
        return Err(ParseError {
            lines,
            suggests_help: false,
            status: 1,
        });
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    Ok(words)
}

fn option(name: &str, value: impl std::fmt::Display) -> String {
    format!("--{name}={value}")
}

fn lsf(letter: char, value: &str) -> Option<Vec<String>> {
    Some(vec![match letter {
        'c' => option("chdir", value),
        'e' => option("error", value),
        'J' => option("job-name", value),
        'm' => option("nodelist", value.replace(' ', ",")),
        'M' => option("mem-per-cpu", value),
        'n' => option("ntasks", value.rsplit(',').next()?),
        'o' => option("output", value),
        'q' => option("partition", value),
        'W' => option("time", value),
        'x' => "--exclusive".into(),
        _ => return None,
    }])
}

fn pbs(letter: char, value: &str) -> Option<Vec<String>> {
    Some(vec![match letter {
        'a' => option("begin", value),
        'A' => option("account", value),
        'e' => option("error", value),
        'h' => "--hold".into(),
        'J' | 't' => option("array", value),
        'l' => {
            return value
                .split(',')
                .map(pbs_resource)
                .collect::<Option<Vec<_>>>()
                .map(|lists| lists.concat());
        }
        'm' => option("mail-type", pbs_mail(value)),
        'M' => option("mail-user", value),
        'N' => option("job-name", value),
        'o' => option("output", value),
        'p' => option("nice", value),
        'q' => option("partition", value),
        'v' => option("export", value),
        'W' => option("dependency", value.strip_prefix("depend=")?),
        // Slurm reads these and does nothing.
        'c' | 'C' | 'I' | 'j' | 'k' | 'r' | 'S' | 'u' | 'V' | 'z' => return Some(Vec::new()),
        _ => return None,
    }])
}

fn pbs_mail(letters: &str) -> String {
    let kind = |letter| match letter {
        'a' => "FAIL",
        'b' => "BEGIN",
        'e' => "END",
        _ => "NONE",
    };
    itertools::join(letters.chars().map(kind), ",")
}

fn pbs_resource(resource: &str) -> Option<Vec<String>> {
    let (name, value) = resource.split_once('=')?;
    let name = match name {
        "nodes" => {
            let mut parts = value.split(':');
            let nodes: u32 = parts.next()?.parse().ok()?;
            let per_node = parts
                .next()
                .map(|part| part.strip_prefix("ppn=")?.parse::<u32>().ok());
            let tasks = per_node.map_or(Some(None), |per_node| {
                per_node?.checked_mul(nodes).map(Some)
            })?;
            return Some(
                [option("nodes", nodes)]
                    .into_iter()
                    .chain(tasks.map(|n| option("ntasks", n)))
                    .collect(),
            );
        }
        "select" => {
            let (nodes, chunk) = value.split_once(':').unwrap_or((value, ""));
            let parts = chunk
                .split(':')
                .filter(|part| !part.is_empty())
                .map(pbs_resource);
            return parts
                .chain([Some(vec![option("nodes", nodes)])])
                .collect::<Option<Vec<_>>>()
                .map(|all| all.concat());
        }
        "walltime" | "cput" | "pcput" => "time",
        "mem" => "mem",
        "file" => "tmp",
        "ncpus" => "mincpus",
        "mpiprocs" | "mppnppn" => "ntasks-per-node",
        "mppwidth" => "ntasks",
        "mppdepth" => "cpus-per-task",
        "proc" => "constraint",
        "nice" => "nice",
        "naccelerators" => return Some(vec![option("gres", format!("gpu:{value}"))]),
        // Slurm reads these and does nothing.
        "arch" | "host" | "opsys" | "other" | "pmem" | "pvmem" | "software" | "vmem" => {
            return Some(Vec::new());
        }
        _ => return None,
    };
    Some(vec![option(name, value)])
}
