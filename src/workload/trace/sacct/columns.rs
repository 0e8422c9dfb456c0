//! The columns of a dump, and how a record's text is divided among them.
//!
//! sacct escapes nothing, so a job's name or command line may hold the delimiter and line breaks.
//! The form of the other cells tells where such a cell ends.

use std::borrow::Cow;

use strum::EnumCount;

/// `--delimiter` and spreadsheets bring the last three.
const DELIMITERS: [u8; 4] = *b"|\t;,";
/// How many delimiters the cells of one record may hold.
const MAX_SURPLUS: usize = 1000;

/// sacct's names for the fields that are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::EnumCount)]
#[strum(ascii_case_insensitive)]
pub enum Column {
    JobId,
    JobIdRaw,
    JobName,
    User,
    Uid,
    Account,
    Partition,
    Qos,
    Submit,
    Eligible,
    Start,
    End,
    Elapsed,
    ElapsedRaw,
    Timelimit,
    TimelimitRaw,
    NCpus,
    AllocCpus,
    ReqCpus,
    NNodes,
    AllocNodes,
    ReqNodes,
    ReqMem,
    ReqTres,
    AllocTres,
    State,
    ExitCode,
    /// Any field that is not read, and may hold a delimiter.
    #[strum(
        serialize = "AdminComment",
        serialize = "Comment",
        serialize = "Constraints",
        serialize = "Container",
        serialize = "Extra",
        serialize = "Licenses",
        serialize = "StdErr",
        serialize = "StdIn",
        serialize = "StdOut",
        serialize = "SubmitLine",
        serialize = "SystemComment",
        serialize = "WorkDir"
    )]
    Text,
    /// Any field that is not read, and has commas between its items.
    #[strum(serialize = "Flags", serialize = "NodeList")]
    List,
    Other,
}

impl Column {
    fn is_text(self) -> bool {
        matches!(self, Self::JobName | Self::Text)
    }

    /// Whether a cell has roughly this column's form.
    fn admits(self, cell: &str) -> bool {
        if cell.contains('\n') {
            return self.is_text();
        }
        let cell = cell.trim();
        let is_number = cell.starts_with(|c: char| c.is_ascii_digit());
        let is_word = [
            "",
            "None",
            "Unknown",
            "UNLIMITED",
            "Partition_Limit",
            "INVALID",
        ]
        .contains(&cell);
        match self {
            Self::JobId | Self::JobIdRaw => is_number && !cell.contains([' ', ':']),
            Self::Submit => is_number && cell.len() >= "123456789".len(),
            Self::Eligible | Self::Start | Self::End => is_word || Self::Submit.admits(cell),
            Self::Elapsed | Self::Timelimit | Self::ExitCode => {
                is_word || (is_number && cell.contains(':'))
            }
            Self::ElapsedRaw
            | Self::TimelimitRaw
            | Self::Uid
            | Self::NCpus
            | Self::AllocCpus
            | Self::ReqCpus
            | Self::NNodes
            | Self::AllocNodes
            | Self::ReqNodes
            | Self::ReqMem => is_word || (is_number && !cell.contains([' ', ':'])),
            Self::ReqTres | Self::AllocTres => is_word || cell.contains('='),
            Self::State => cell.starts_with(|c: char| c.is_ascii_uppercase()),
            Self::User | Self::Account | Self::Partition | Self::Qos => !cell.contains(' '),
            Self::JobName | Self::Text | Self::List | Self::Other => true,
        }
    }
}

/// How some text fits the columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Whole,
    /// It breaks off inside a cell of free text.
    Unfinished,
    None,
}

pub struct Columns {
    delimiter: u8,
    /// A spreadsheet quotes cells, and sacct never does.
    has_quotes: bool,
    all: Vec<Column>,
    indices: [Option<usize>; Column::COUNT],
}

/// A record's text, split at every delimiter.
type Pieces<'a> = Vec<Cow<'a, str>>;

impl Columns {
    /// `None` if the line is not a header.
    pub fn of_header(line: &str) -> Option<Self> {
        DELIMITERS.into_iter().find_map(|delimiter| {
            let mut columns = Self {
                delimiter,
                has_quotes: delimiter != b'|' || line.starts_with('"'),
                all: Vec::new(),
                indices: [None; Column::COUNT],
            };
            for (index, name) in columns.split(line).iter().enumerate() {
                let column = name.replace([' ', '_'], "").parse();
                let column = column.unwrap_or(Column::Other);
                columns.all.push(column);
                columns.indices[column as usize].get_or_insert(index);
            }
            let is_header = columns.all.len() > 1
                && columns.has_any(&[Column::JobId, Column::JobIdRaw, Column::Submit]);
            is_header.then_some(columns)
        })
    }

    pub fn index(&self, column: Column) -> Option<usize> {
        self.indices[column as usize]
    }

    pub fn has(&self, column: Column) -> bool {
        self.index(column).is_some()
    }

    pub fn has_any(&self, columns: &[Column]) -> bool {
        columns.iter().any(|&column| self.has(column))
    }

    /// Whether a record can go on over several lines.
    pub fn have_text(&self) -> bool {
        self.has_any(&[Column::JobName, Column::Text])
    }

    pub fn end_in_text(&self) -> bool {
        self.all.last().is_some_and(|column| column.is_text())
    }

    fn split<'a>(&self, text: &'a str) -> Pieces<'a> {
        if !self.has_quotes || !text.contains('"') {
            return text.split(self.delimiter as char).map(Cow::from).collect();
        }
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .delimiter(self.delimiter)
            .terminator(csv::Terminator::Any(b'\r'))
            .from_reader(text.as_bytes());
        let record = reader.records().flatten().next().unwrap_or_default();
        record.iter().map(|cell| cell.to_owned().into()).collect()
    }

    /// How many pieces the delimiters cut the text into.
    pub fn count(&self, text: &str) -> usize {
        self.split(text).len()
    }

    /// Whether a line is a record or the start of one, rather than more of the cell before it.
    pub fn start_record(&self, line: &str) -> bool {
        let pieces = self.split(line);
        let starts_with_id = matches!(self.all[0], Column::JobId | Column::JobIdRaw)
            && pieces.len() > 1
            && self.all[0].admits(&pieces[0]);
        starts_with_id || pieces.len() >= self.all.len() || self.fit(line) != Fit::None
    }

    pub fn fit(&self, text: &str) -> Fit {
        let pieces = self.split(text);
        let mut cells = self.all.iter().zip(&pieces);
        if pieces.len() == self.all.len() && cells.all(|(column, cell)| column.admits(cell)) {
            return Fit::Whole;
        }
        let Some(reach) = self.reach(&pieces) else {
            return Fit::None;
        };
        let ends_in = |index: usize| reach[index + 1][pieces.len()];
        if ends_in(self.all.len() - 1) {
            Fit::Whole
        } else if (0..self.all.len()).any(|index| self.all[index].is_text() && ends_in(index)) {
            Fit::Unfinished
        } else {
            Fit::None
        }
    }

    /// A cell for each column, unless the cells that are read cannot be told for certain.
    pub fn cells<'a>(&self, text: &'a str) -> Option<Pieces<'a>> {
        let pieces = self.split(text);
        if pieces.len() == self.all.len() {
            return Some(pieces);
        }
        let reach = self.reach(&pieces)?;
        let early = self.divide(&pieces, &reach, |starts| starts.last())?;
        let late = self.divide(&pieces, &reach, |starts| starts.first())?;
        let is_certain = (0..self.all.len()).all(|index| {
            let column = self.all[index];
            column.is_text()
                || matches!(column, Column::List | Column::Other)
                || early[index] == late[index]
        });
        is_certain.then_some(early)
    }

    /// Whether a column can take `piece` after one that it has taken.
    fn continues(&self, column: Column, piece: &str) -> bool {
        match column {
            Column::ReqTres | Column::AllocTres => self.delimiter == b',' && piece.contains('='),
            Column::List => self.delimiter == b',',
            _ => column.is_text(),
        }
    }

    /// `reach[c][p]` says that the first `c` columns can take exactly the first `p` pieces.
    fn reach(&self, pieces: &Pieces) -> Option<Vec<Vec<bool>>> {
        if pieces.len() > self.all.len() + MAX_SURPLUS {
            return None;
        }
        let mut reach = vec![vec![false; pieces.len() + 1]; self.all.len() + 1];
        reach[0][0] = true;
        for (c, &column) in self.all.iter().enumerate() {
            for (p, piece) in pieces.iter().enumerate() {
                reach[c + 1][p + 1] = (reach[c][p] && column.admits(piece))
                    || (reach[c + 1][p] && self.continues(column, piece));
            }
        }
        Some(reach)
    }

    /// Gives the pieces to the columns from the last one back. `choose` picks among the pieces
    /// at which a cell can start.
    fn divide<'a>(
        &self,
        pieces: &Pieces,
        reach: &[Vec<bool>],
        choose: fn(&[usize]) -> Option<&usize>,
    ) -> Option<Pieces<'a>> {
        let mut cells = Vec::new();
        let mut end = pieces.len();
        for (c, &column) in self.all.iter().enumerate().rev() {
            let mut starts = Vec::new();
            for start in (0..end).rev() {
                if reach[c][start] && column.admits(&pieces[start]) {
                    starts.push(start);
                }
                if !self.continues(column, &pieces[start]) {
                    break;
                }
            }
            starts.reverse();
            let start = *choose(&starts)?;
            let delimiter = (self.delimiter as char).to_string();
            cells.push(pieces[start..end].join(&delimiter).into());
            end = start;
        }
        cells.reverse();
        Some(cells)
    }
}
