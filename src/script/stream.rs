//! Files and pipes as buffers of text, and the descriptors that are open on them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::task::{Poll, Waker};

/// The tasks that wait for something to change.
#[derive(Default)]
pub struct Waiters(RefCell<Vec<Waker>>);

impl Waiters {
    pub fn add(&self, waker: &Waker) {
        let mut wakers = self.0.borrow_mut();
        if !wakers
            .iter()
            .rev()
            .take(4)
            .any(|known| known.will_wake(waker))
        {
            wakers.push(waker.clone());
        }
    }

    pub async fn until<T>(&self, mut ready: impl FnMut() -> Option<T>) -> T {
        std::future::poll_fn(|context| {
            let value = ready();
            if value.is_none() {
                self.add(context.waker());
            }
            value.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    pub fn wake(&self) {
        for waker in self.0.take() {
            waker.wake();
        }
    }
}

/// How many bytes a pipe holds before its writer blocks, and how many a tool reads at once.
const PIPE_CAPACITY: usize = 64 << 10;
const BLOCK: usize = 8 << 10;

/// The name of a program that was not run, and on whose output or status something rests.
pub type Guess = Option<Rc<str>>;

#[derive(Default)]
pub struct Buffer {
    pub text: RefCell<String>,
    pub guess: RefCell<Guess>,
    /// What makes its text differ from the real one. Reading it is then a doubt.
    pub flaw: RefCell<Option<String>>,
    /// Its own path, once `ln` has given it another.
    pub linked_path: RefCell<Option<String>>,
    /// The script has made it, and has not made it executable.
    pub is_plain: Cell<bool>,
    is_pipe: bool,
    /// How far any reader has come.
    read: Cell<usize>,
    writers: Cell<usize>,
    readers: Cell<usize>,
    waiters: Waiters,
}

impl Buffer {
    pub fn holding(text: String) -> Rc<Self> {
        Rc::new(Self {
            text: text.into(),
            ..Self::default()
        })
    }

    pub fn pipe(text: String) -> Rc<Self> {
        Rc::new(Self {
            text: text.into(),
            is_pipe: true,
            ..Self::default()
        })
    }

    pub fn has_writer(&self) -> bool {
        self.writers.get() > 0
    }

    /// Writes never block here. This says that a real writer would have, until the reader left and broke the pipe.
    pub fn has_overflowed(&self) -> bool {
        self.text.borrow().len().saturating_sub(self.read.get()) > PIPE_CAPACITY
    }
}

#[derive(Clone, Default)]
pub enum Fd {
    #[default]
    Null,
    Read(Rc<Reader>),
    Write(Rc<Writer>),
}

impl Fd {
    pub fn reading(buffer: Rc<Buffer>) -> Self {
        Self::Read(Rc::new(Reader::new(buffer, 0)))
    }

    /// `label` goes before each line.
    pub fn writing(buffer: Rc<Buffer>, label: Option<String>) -> Self {
        buffer.writers.set(buffer.writers.get() + 1);
        Self::Write(Rc::new(Writer {
            buffer,
            label,
            mid_line: Cell::new(false),
        }))
    }

    /// The reading end, and then the writing end.
    pub fn pipe() -> (Self, Self) {
        let buffer = Buffer::pipe(String::new());
        (Self::reading(buffer.clone()), Self::writing(buffer, None))
    }

    pub fn buffer(&self) -> Option<Rc<Buffer>> {
        match self {
            Self::Null => None,
            Self::Read(reader) => Some(reader.buffer.clone()),
            Self::Write(writer) => Some(writer.buffer.clone()),
        }
    }

    pub fn is_pipe(&self) -> bool {
        self.buffer().is_some_and(|buffer| buffer.is_pipe)
    }

    /// A descriptor on the same buffer, with a position and a label of its own.
    pub fn copy(&self, label: Option<String>) -> Self {
        match self {
            Self::Null => Self::Null,
            Self::Read(reader) => {
                Self::Read(Rc::new(Reader::new(reader.buffer.clone(), reader.at.get())))
            }
            Self::Write(writer) => Self::writing(
                writer.buffer.clone(),
                label.or_else(|| writer.label.clone()),
            ),
        }
    }

    /// False if it is a pipe that nobody reads.
    pub fn write(&self, text: &str) -> bool {
        let Self::Write(writer) = self else {
            return true;
        };
        if writer.buffer.is_pipe && writer.buffer.readers.get() == 0 {
            return false;
        }
        let mut content = writer.buffer.text.borrow_mut();
        match &writer.label {
            None => content.push_str(text),
            Some(label) => {
                for line in text.split_inclusive('\n') {
                    if !writer.mid_line.replace(!line.ends_with('\n')) {
                        content.push_str(label);
                    }
                    content.push_str(line);
                }
            }
        }
        writer.buffer.waiters.wake();
        true
    }

    /// The text up to and including `delimiter`, or else up to the end. Empty once the end has come.
    pub async fn read_until(&self, delimiter: Option<char>) -> String {
        let Self::Read(reader) = self else {
            return String::new();
        };
        let buffer = &reader.buffer;
        let take = || {
            let text = buffer.text.borrow();
            let rest = text.get(reader.at.get()..).unwrap_or_default();
            let whole =
                delimiter.and_then(|delimiter| Some(rest.find(delimiter)? + delimiter.len_utf8()));
            let length = match whole {
                Some(length) => length,
                None if buffer.is_pipe && buffer.writers.get() > 0 => return None,
                None => rest.len(),
            };
            reader.move_to(reader.at.get() + length);
            Some(rest[..length].to_owned())
        };
        buffer.waiters.until(take).await
    }

    /// Skips what has been written so far.
    pub fn drain(&self) {
        if let Self::Read(reader) = self {
            reader.move_to(reader.buffer.text.borrow().len());
        }
    }

    /// Hands back the last bytes that were read.
    pub fn unread(&self, count: usize) {
        if let Self::Read(reader) = self {
            reader.at.set(reader.at.get().saturating_sub(count));
        }
    }

    /// A tool that stops early has read a whole block, and cannot hand the rest of it back to a pipe.
    pub fn lose_block(&self) {
        if let Self::Read(reader) = self
            && reader.buffer.is_pipe
        {
            let text = reader.buffer.text.borrow();
            reader.move_to(text.floor_char_boundary(reader.at.get() + BLOCK));
        }
    }

    pub fn guess(&self) -> Guess {
        let Self::Read(reader) = self else {
            return None;
        };
        reader.buffer.guess.borrow().clone()
    }

    /// Notes that the output of `program` belongs here.
    pub fn lacks_output_of(&self, program: &Rc<str>) {
        if let Self::Write(writer) = self {
            writer
                .buffer
                .guess
                .borrow_mut()
                .get_or_insert_with(|| program.clone());
        }
    }
}

pub struct Reader {
    buffer: Rc<Buffer>,
    at: Cell<usize>,
}

impl Reader {
    fn new(buffer: Rc<Buffer>, at: usize) -> Self {
        buffer.readers.set(buffer.readers.get() + 1);
        Self {
            buffer,
            at: Cell::new(at),
        }
    }

    fn move_to(&self, at: usize) {
        self.at.set(at);
        self.buffer.read.set(self.buffer.read.get().max(at));
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.buffer.readers.set(self.buffer.readers.get() - 1);
    }
}

/// Writes always append.
pub struct Writer {
    buffer: Rc<Buffer>,
    label: Option<String>,
    mid_line: Cell<bool>,
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.buffer.writers.set(self.buffer.writers.get() - 1);
        self.buffer.waiters.wake();
    }
}
