//! What `sacct -P` prints, with its columns in any order.

mod columns;
mod record;
mod resources;

use super::{Row, Trace};
use crate::base::InputError;
use columns::{Column, Columns, Fit};
use record::{Record, Unread};

pub const HOW_TO_DUMP: &str = "make a dump with: sacct -aXPD -S 2026-01-01 -o JobID,JobName,User,Account,\
    Partition,QOS,Submit,Eligible,Start,End,Elapsed,Timelimit,NNodes,NCPUS,ReqTRES,AllocTRES,State,ExitCode";

/// The text of a record that goes on over several lines is cut here.
const MAX_RECORD_BYTES: usize = 64 << 10;

pub struct Dump {
    header: String,
    columns: Columns,
    /// The last record, to which the next line may still belong.
    open: Option<OpenRecord>,
}

struct OpenRecord {
    line: usize,
    text: String,
    fit: Fit,
}

impl Dump {
    /// `None` if the line is not a header.
    pub fn of_header(line: &str) -> Result<Option<Self>, InputError> {
        use Column::*;
        let Some(columns) = Columns::of_header(line) else {
            return Ok(None);
        };
        let has_time =
            columns.has_any(&[ElapsedRaw, Elapsed]) || (columns.has(Start) && columns.has(End));
        let sizes = [
            NCpus, AllocCpus, ReqCpus, NNodes, AllocNodes, ReqNodes, AllocTres, ReqTres,
        ];
        let missing = if !columns.has(Submit) {
            "Submit"
        } else if !has_time {
            "Elapsed (or Start and End)"
        } else if !columns.has_any(&sizes) {
            "NCPUS"
        } else {
            return Ok(Some(Self {
                header: line.into(),
                columns,
                open: None,
            }));
        };
        Err(InputError::new(format!("the dump has no column {missing}")).with_fix(HOW_TO_DUMP))
    }

    pub fn read(&mut self, number: usize, line: &str, trace: &mut Trace) -> Result<(), InputError> {
        // Dumps that were put end to end repeat their header.
        if line == self.header {
            return self.close(trace);
        }
        if !self.columns.have_text() {
            return self.add(number, line, trace);
        }
        if self.extend_open(line) {
            return Ok(());
        }
        self.close(trace)?;
        self.open = Some(OpenRecord {
            line: number,
            text: line.into(),
            fit: self.columns.fit(line),
        });
        Ok(())
    }

    /// Takes the line as more of the last record, if that is what it is.
    fn extend_open(&mut self, line: &str) -> bool {
        let columns = &self.columns;
        let Some(open) = &mut self.open else {
            return false;
        };
        match open.fit {
            Fit::Whole if columns.end_in_text() && !columns.start_record(line) => {
                if open.text.len() < MAX_RECORD_BYTES {
                    open.text.extend(["\n", line]);
                }
                true
            }
            Fit::Unfinished if open.text.len() < MAX_RECORD_BYTES => {
                let text = format!("{}\n{line}", open.text);
                let fit = columns.fit(&text);
                // A record that was cut short must not swallow the next one as part of its name.
                let stands_alone = columns.fit(line) == Fit::Whole
                    && columns.count(&open.text) > 1
                    && columns.count(&text) > columns.count(&self.header);
                if fit == Fit::None || stands_alone {
                    return false;
                }
                open.text = text;
                open.fit = fit;
                true
            }
            _ => false,
        }
    }

    /// Adds the last record to the trace.
    pub fn close(&mut self, trace: &mut Trace) -> Result<(), InputError> {
        match self.open.take() {
            Some(open) => self.add(open.line, &open.text, trace),
            None => Ok(()),
        }
    }

    fn add(&self, line: usize, text: &str, trace: &mut Trace) -> Result<(), InputError> {
        let row = self.row(text, trace).map_err(|error| error.at_line(line))?;
        trace.add(row, line)
    }

    fn row(&self, text: &str, trace: &mut Trace) -> Result<Row, InputError> {
        if !text.contains(char::is_alphanumeric) {
            return Ok(Row::Other);
        }
        let Some(record) = Record::new(&self.columns, text) else {
            return Ok(Row::Unusable("cells that do not match the header"));
        };
        if record.is_step() {
            return Ok(Row::Other);
        }
        let request = resources::request(&record, trace);
        match request.and_then(|request| record.job(request, trace)) {
            Ok(job) => Ok(Row::Job(job)),
            Err(Unread::Unusable(cause)) => Ok(Row::Unusable(cause)),
            Err(Unread::Bad(error)) => Err(error),
        }
    }
}
