//! The form that Slurm's files share: `Key=value` pairs, comments, continued lines and `Include`.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::base::{InputError, text};

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_TOTAL_BYTES: usize = 32 << 20;
const MAX_PAIRS: usize = 1 << 20;
const MAX_INCLUDES: usize = 10_000;
const MAX_INCLUDE_DEPTH: usize = 16;

/// Where something was written.
#[derive(Clone, Debug)]
pub struct Place {
    file: Arc<Path>,
    line: usize,
}

impl Place {
    pub fn new(file: &Path, line: usize) -> Self {
        Self {
            file: file.into(),
            line,
        }
    }

    pub fn below(&self, lines: usize) -> Self {
        Self {
            file: self.file.clone(),
            line: self.line + lines,
        }
    }

    pub fn error(&self, cause: impl Into<String>) -> InputError {
        self.locate(InputError::new(cause))
    }

    pub fn locate(&self, error: InputError) -> InputError {
        error.at_line(self.line).in_file(&self.file)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}",
            self.file.file_name().unwrap_or_default().display(),
            self.line
        )
    }
}

/// A line with at least one pair.
pub struct Line {
    pub place: Place,
    pub pairs: Vec<(String, String)>,
}

/// The lines of one file, with those of the files that it includes.
#[derive(Default)]
pub struct Text {
    pub lines: Vec<Line>,
    pub warnings: Vec<String>,
    pub included: Vec<PathBuf>,
}

/// Reads `text`, whose first line is at `start`. Included files are looked for in `folder`.
pub fn read(text: &str, start: &Place, folder: &Path) -> Result<Text, InputError> {
    let open = start.file.canonicalize().into_iter().collect();
    let mut reader = Reader {
        folder,
        open,
        read: Text::default(),
        cluster: String::new(),
        bytes: 0,
        pairs: 0,
        files: 0,
    };
    reader.text(text, start, folder)?;
    Ok(reader.read)
}

pub fn read_file(path: &Path) -> Result<String, InputError> {
    text::read(path, MAX_FILE_BYTES)
}

struct Reader<'a> {
    folder: &'a Path,
    read: Text,
    /// The files that are being read, outermost first.
    open: Vec<PathBuf>,
    /// What `%c` stands for in an `Include`.
    cluster: String,
    bytes: usize,
    pairs: usize,
    files: usize,
}

impl Reader<'_> {
    fn text(&mut self, text: &str, start: &Place, here: &Path) -> Result<(), InputError> {
        let mut lines = text.lines().enumerate();
        while let Some((line, first)) = lines.next() {
            let mut whole = String::new();
            let mut continued = append(&mut whole, first);
            while continued && let Some((_, next)) = lines.next() {
                continued = append(&mut whole, next);
            }
            let whole = whole.trim_matches(is_blank);
            if whole.is_empty() {
                continue;
            }
            let place = start.below(line);
            match whole.split_once(is_blank) {
                Some((word, path)) if word.eq_ignore_ascii_case("include") => {
                    self.include(path.trim().trim_matches('"'), &place, here)?;
                }
                _ => self.line(whole, place)?,
            }
        }
        Ok(())
    }

    fn line(&mut self, mut rest: &str, place: Place) -> Result<(), InputError> {
        if ["{{", "{%", "<%"].iter().any(|mark| rest.contains(mark)) {
            return Err(place
                .error("this is a template")
                .with_fix("fill in the template, or copy the file from the cluster"));
        }
        let mut pairs = Vec::with_capacity(1);
        while !rest.is_empty() {
            let fix = if pairs.is_empty() {
                "start a comment with #, and end a line that goes on with \\"
            } else {
                "put no blanks in a list, and quote a value that has some"
            };
            let (key, value, after) = pair(rest, fix).map_err(|error| place.locate(error))?;
            self.pairs += 1;
            if self.pairs > MAX_PAIRS {
                return Err(place.error(format!("more than the limit of {MAX_PAIRS} settings")));
            }
            if key.eq_ignore_ascii_case("ClusterName") {
                self.cluster = value.chars().take(255).collect::<String>().to_lowercase();
            }
            pairs.push((key.to_owned(), value.to_owned()));
            rest = after.trim_start_matches(is_blank);
        }
        self.read.lines.push(Line { place, pairs });
        Ok(())
    }

    fn include(&mut self, written: &str, place: &Place, here: &Path) -> Result<(), InputError> {
        self.files += 1;
        if self.files > MAX_INCLUDES || self.open.len() > MAX_INCLUDE_DEPTH || written.len() > 4096
        {
            let limits =
                format!("{MAX_INCLUDES} files, {MAX_INCLUDE_DEPTH} levels or a path of 4096 bytes");
            return Err(place.error(format!("`Include` goes past the limit of {limits}")));
        }
        if written.contains('*') {
            self.read.warnings.push(format!(
                "{place}: Slurm skips `Include {written}`: it expands no wildcards"
            ));
            return Ok(());
        }
        let path = self.find(
            Path::new(&written.replace("%c", &self.cluster)),
            place,
            here,
        )?;
        let identity = path.canonicalize().unwrap_or_else(|_| path.clone());
        if self.open.contains(&identity) {
            return Err(place.error(format!("Include loop: `{written}` is being read already")));
        }
        let text = read_file(&path)?;
        self.bytes += text.len();
        if self.bytes > MAX_TOTAL_BYTES {
            return Err(place.error(format!(
                "the included files exceed the limit of {} MiB",
                MAX_TOTAL_BYTES >> 20
            )));
        }
        self.open.push(identity);
        self.read.included.push(path.clone());
        self.text(&text, &Place::new(&path, 1), path.parent().unwrap_or(here))?;
        self.open.pop();
        Ok(())
    }

    /// A folder is usually a copy, so an absolute path first means the file there that shares most of its end.
    fn find(&mut self, path: &Path, place: &Place, here: &Path) -> Result<PathBuf, InputError> {
        let home = self.folder.join(".").canonicalize().unwrap_or_default();
        let mut candidates = copies(path, self.folder);
        if path.is_relative() || path.starts_with(&home) {
            candidates.insert(0, here.join(path));
        }
        if let Some(found) = candidates.into_iter().find(|candidate| candidate.is_file()) {
            return Ok(found);
        }
        // This machine's own Slurm may have a file of that name, which belongs to another cluster.
        let in_etc = |path: &Path| path.to_string_lossy().starts_with("/etc/slurm");
        if path.is_absolute() && (in_etc(&home) || !in_etc(path)) && path.is_file() {
            self.read.warnings.push(format!(
                "{place}: read {}, which is outside the cluster's folder",
                path.display()
            ));
            return Ok(path.into());
        }
        let error = place.error(format!(
            "cannot find the included file `{}`",
            path.display()
        ));
        Err(error.with_fix("copy it into the folder of slurm.conf, or remove the line"))
    }
}

/// Where a copy of a site's folder may have a file, from the longest end of its path to its bare name.
fn copies(path: &Path, folder: &Path) -> Vec<PathBuf> {
    let parts: Vec<Component> = path
        .components()
        .filter(|part| matches!(part, Component::Normal(_)))
        .collect();
    (0..parts.len())
        .map(|skip| folder.join(parts[skip..].iter().collect::<PathBuf>()))
        .collect()
}

/// Whether a program that slurm.conf names, or the folder of a pattern such as `prolog.d/*`, has been copied too.
pub fn is_in_folder(program: &str, folder: &Path) -> bool {
    let path = Path::new(program);
    match path.parent() {
        Some(parent) if program.contains('*') => {
            copies(parent, folder).iter().any(|copy| copy.is_dir())
        }
        _ => copies(path, folder).iter().any(|copy| copy.is_file()),
    }
}

/// Also the marks that joined files leave within a text.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}' || c == '\u{1a}'
}

/// Adds a line without its comment and escapes, and says whether the next one continues it.
fn append(whole: &mut String, line: &str) -> bool {
    let mut escaped = false;
    let comment = line.find(|c| {
        let starts = c == '#' && !escaped;
        escaped = c == '\\' && !escaped;
        starts
    });
    let mut chars = line[..comment.unwrap_or(line.len())].trim_end().chars();
    while let Some(c) = chars.next() {
        if c != '\\' {
            whole.push(c);
        } else if let Some(escaped) = chars.next() {
            whole.push(escaped);
        } else {
            return true;
        }
    }
    false
}

/// The first key and value of `text`, and what follows them. `fix` is the advice if it starts with no pair.
fn pair<'a>(text: &'a str, fix: &str) -> Result<(&'a str, &'a str, &'a str), InputError> {
    let end_of_key = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let (key, rest) = text.split_at(end_of_key.unwrap_or(text.len()));
    let rest = rest.trim_start();
    if key.is_empty() || !rest.starts_with('=') {
        let word: String = text
            .chars()
            .take_while(|c| !c.is_whitespace())
            .take(60)
            .collect();
        let cause = format!("expected Key=value, found `{}`", word.escape_debug());
        return Err(InputError::new(cause).with_fix(fix));
    }
    let rest = rest[1..].trim_start();
    let (value, after) = match rest.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').ok_or_else(|| {
            InputError::new(format!("the value of {key} lacks its closing quote"))
        })?,
        None => rest.split_once(is_blank).unwrap_or((rest, "")),
    };
    Ok((key, value, after))
}
