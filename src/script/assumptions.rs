//! What the shell takes for granted where it cannot know, and how a second run takes the opposite.
//!
//! Values carry no mark of where they came from. To learn whether a result rests on an assumption, a
//! dry run runs the script again with that assumption overturned, and compares.

use std::hash::BuildHasher;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::place::Place;
use crate::base::Doubt;

/// What an unknown output, file or variable holds once its assumption is overturned. It is valid as
/// a count and as a name, and scripts seldom write it themselves.
pub const OTHER_VALUE: &str = "01";
pub const OTHER_LINE: &str = "01\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Assumed {
    /// A program prints nothing.
    Output,
    /// A program succeeds, or a tool's status follows from input that is unknown.
    Status,
    /// The program of a step takes the default time. Overturned, it takes none.
    StepTime,
    /// A program in the background ends by itself. Overturned, it runs until it is killed.
    Ends,
    NoFile,
    NoFolder,
    /// No file matches a wildcard.
    NoMatch,
    EmptyFile,
    /// A file that is sourced does nothing.
    Sourced,
    /// It exists. No failure can rest on these two, so they are never overturned.
    File,
    Folder,
    /// A variable that a login, a module or a missing file might set is unset.
    Unset,
    /// A test whose words came from an overturned assumption goes as it does with [`OTHER_VALUE`].
    Test,
}

#[derive(Clone, Debug)]
pub struct Assumption {
    pub kind: Assumed,
    pub place: Place,
    /// The program, path or variable, as it was first met.
    pub subject: String,
}

impl Assumption {
    /// All the rounds of a loop make one assumption, and so do all the uses of a variable.
    fn identity(&self) -> (Assumed, Option<&Place>, Option<&str>) {
        match self.kind {
            Assumed::Unset => (self.kind, None, Some(&self.subject)),
            _ => (self.kind, Some(&self.place), None),
        }
    }

    /// The assumption in words, without its place.
    pub fn statement(&self) -> String {
        let subject = format!("`{:.100}`", self.subject);
        match self.kind {
            Assumed::Output => {
                format!("the output of {subject} is unknown, and is assumed to be empty")
            }
            Assumed::Status => format!("{subject} is not run, and its result is assumed"),
            Assumed::StepTime => format!("{subject} is assumed to take a minute"),
            Assumed::Ends => format!("{subject} is assumed to have ended by itself"),
            Assumed::NoFile | Assumed::NoFolder => {
                format!("{subject} was not found here, and is assumed not to exist")
            }
            Assumed::NoMatch => format!("no file here matches {subject}, and none is assumed to"),
            Assumed::EmptyFile | Assumed::Sourced => {
                format!("{subject} was not found here, and is assumed to be empty")
            }
            Assumed::File => format!("{subject} was not found here, and is assumed to exist"),
            Assumed::Folder => format!(
                "the folder {subject} was not found here, and is assumed to exist and be empty"
            ),
            Assumed::Unset => format!("{subject} is assumed to be unset"),
            Assumed::Test => "a test is assumed to go one way".into(),
        }
    }

    /// How the user supplies what was assumed.
    pub fn remedy(&self) -> String {
        let subject = &self.subject;
        let program = subject.rsplit('/').next().unwrap_or(subject);
        match self.kind {
            Assumed::Output => format!("say what it prints, with --prints {program}=TEXT"),
            Assumed::Status | Assumed::Test => format!(
                "say how it ends with --program {program}=DURATION:EXIT, and what it prints with --prints {program}=TEXT"
            ),
            Assumed::StepTime | Assumed::Ends => {
                format!("say how long it takes, with --program {program}=DURATION")
            }
            Assumed::NoFile | Assumed::NoFolder | Assumed::File | Assumed::Folder => format!(
                "say that it is there with --exists {subject}, or who makes it with --writes PROGRAM={subject}"
            ),
            Assumed::NoMatch => "name the files with --exists PATH or --writes PROGRAM=PATH".into(),
            Assumed::EmptyFile | Assumed::Sourced => {
                "put the file where the script looks for it".into()
            }
            Assumed::Unset => format!("set it, with --sbatch --export=ALL,{subject}=VALUE"),
        }
    }

    /// `consequence` says what rests on it.
    pub fn doubt(&self, consequence: &str) -> Doubt {
        let what = format!("{}: {}, and {consequence}", self.place, self.statement());
        Doubt::new(what, self.remedy())
    }
}

impl PartialEq for Assumption {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Assumption {}

impl std::hash::Hash for Assumption {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// The words that the tests of each line saw in one run, as hashes.
#[derive(Debug, Default)]
pub struct Tests(FxHashMap<Place, FxHashSet<u64>>);

impl Tests {
    /// A line that has seen this many is a counting loop, and is no longer compared.
    const MOST: usize = 1000;

    fn add(&mut self, place: &Place, words: &[&str]) {
        let seen = self.0.entry(place.clone()).or_default();
        if seen.len() < Self::MOST {
            seen.insert(FxBuildHasher.hash_one(words));
        }
    }

    /// Whether the line was tested in this run too, but never with these words.
    fn contradict(&self, place: &Place, words: &[&str]) -> bool {
        self.0.get(place).is_some_and(|seen| {
            seen.len() < Self::MOST && !seen.contains(&FxBuildHasher.hash_one(words))
        })
    }
}

/// How a second run differs from the first.
#[derive(Clone, Debug, Default)]
pub struct Alternative {
    pub overturned: Vec<Assumption>,
    pub first_tests: Rc<Tests>,
    /// The shell gives up once it has made this many assumptions, repeats included.
    pub patience: Option<u64>,
}

/// The assumptions of one dry run.
#[derive(Default)]
pub struct Assumptions {
    pub alternative: Alternative,
    /// In the order in which they were first made.
    pub made: IndexSet<Assumption>,
    pub tests: Tests,
    /// How many were made, repeats included.
    pub count: u64,
    /// The process and line of each test that was turned, and of each `read` that got its line.
    spent: FxHashSet<(u32, Assumed, Place)>,
}

impl Assumptions {
    pub fn new(alternative: Alternative) -> Self {
        Self {
            alternative,
            ..Self::default()
        }
    }

    /// Notes an assumption, and says whether this run overturns it.
    pub fn make(&mut self, assumption: Assumption) -> bool {
        let is_overturned = self.alternative.overturned.contains(&assumption);
        self.made.insert(assumption);
        self.count += 1;
        is_overturned
    }

    pub fn is_out_of_patience(&self) -> bool {
        self.alternative
            .patience
            .is_some_and(|most| self.count > most)
    }

    /// True only the first time for a process, so that a loop round it comes to an end.
    pub fn is_first(&mut self, pid: u32, kind: Assumed, place: &Place) -> bool {
        self.spent.insert((pid, kind, place.clone()))
    }

    /// Notes a test, and says whether its words come from something that was overturned.
    pub fn is_test_affected(&mut self, place: &Place, words: &[&str]) -> bool {
        if self.alternative.overturned.is_empty() {
            self.tests.add(place, words);
            return false;
        }
        words.contains(&OTHER_VALUE) || self.alternative.first_tests.contradict(place, words)
    }

    /// The variables that this run takes to be set.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        let overturned = self.alternative.overturned.iter();
        overturned
            .filter(|assumption| assumption.kind == Assumed::Unset)
            .map(|assumption| assumption.subject.as_str())
    }
}
