//! The options at the head of a batch script: `#SBATCH` lines, and those of PBS and LSF.

use super::error::ParseError;
use super::options::Options;

/// `#PBS` and `#BSUB` lines count even after this many commands.
const FOREIGN_COMMANDS: usize = 100;

/// The words of all `#SBATCH` lines before the first command.
pub(super) fn sbatch(
    script: &str,
    file: &str,
    options: &mut Options,
) -> Result<Vec<String>, ParseError> {
    let lines = lines_before(script, 0);
    if lines.iter().any(|(_, line)| line.starts_with("#SLURM")) {
        options.notices.push(
            "error: Change from #SLURM to #SBATCH in your script and verify the options are valid in sbatch".into(),
        );
    }
    let mut words = Vec::new();
    for (number, line) in lines {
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
    options: &mut Options,
) -> Result<Vec<String>, ParseError> {
    for dialect in [LSF, PBS] {
        let mut words = Vec::new();
        for (number, line) in lines_before(script, FOREIGN_COMMANDS) {
            if let Some(rest) = line.strip_prefix(dialect.mark) {
                words.extend(split(rest, file, number)?);
            }
        }
        if !words.is_empty() {
            return dialect.translate_all(words, options);
        }
    }
    Ok(Vec::new())
}

/// The directives of another batch system.
struct Dialect {
    mark: &'static str,
    /// The letters of the options that take no value.
    switches: &'static str,
    /// Gives `sbatch`'s options for a letter and its value, if dryrack knows them.
    translate: fn(char, &str) -> Option<Vec<String>>,
}

const LSF: Dialect = Dialect {
    mark: "#BSUB",
    switches: "x",
    translate: lsf,
};

const PBS: Dialect = Dialect {
    mark: "#PBS",
    switches: "hIVz",
    translate: pbs,
};

impl Dialect {
    fn translate_all(
        &self,
        words: Vec<String>,
        options: &mut Options,
    ) -> Result<Vec<String>, ParseError> {
        let mut translated = Vec::new();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let Some(letter) = word.strip_prefix('-').and_then(|rest| rest.chars().next()) else {
                return Err(ParseError::refused(format!("Invalid argument: {word}")));
            };
            let value = match &word[1 + letter.len_utf8()..] {
                "" if !self.switches.contains(letter) => words.next().unwrap_or_default(),
                attached => attached.into(),
            };
            match (self.translate)(letter, &value) {
                Some(more) => translated.extend(more),
                None => options.ignore(format_args!("{} -{letter} {value}", self.mark)),
            }
        }
        Ok(translated)
    }
}

/// The numbered lines that have at most that many commands before them.
fn lines_before(script: &str, most_commands: usize) -> Vec<(usize, &str)> {
    let mut lines = Vec::new();
    let mut commands = 0;
    for (number, line) in (1..).zip(script.lines()) {
        let text = line.trim_start();
        if !text.is_empty() && !text.starts_with('#') {
            commands += 1;
        }
        if commands > most_commands {
            break;
        }
        lines.push((number, line));
    }
    lines
}

/// Quotes group, a backslash protects the next character, `#` ends the line, and nothing is expanded.
fn split(line: &str, file: &str, number: usize) -> Result<Vec<String>, ParseError> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut start = 0;
    let mut quote = None;
    let mut letters = line.char_indices();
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
        return Err(ParseError::fatal(format_args!(
            "{file}: line {number}: Unmatched `{open}` in [{}]",
            &line[start..]
        )));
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
            let mut options = vec![option("nodes", nodes)];
            if let Some(part) = parts.next() {
                let per_node: u32 = part.strip_prefix("ppn=")?.parse().ok()?;
                options.push(option("ntasks", per_node.checked_mul(nodes)?));
            }
            return Some(options);
        }
        "select" => {
            let (nodes, chunk) = value.split_once(':').unwrap_or((value, ""));
            let mut options = Vec::new();
            for part in chunk.split(':').filter(|part| !part.is_empty()) {
                options.extend(pbs_resource(part)?);
            }
            options.push(option("nodes", nodes));
            return Some(options);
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
