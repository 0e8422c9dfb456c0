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
        self.0.take().into_iter().for_each(Waker::wake);
    }
}

/// The name of a program that was not run, and on whose output or status something rests.
pub type Guess = Option<Rc<str>>;

#[derive(Default)]
pub struct Buffer {
    pub text: RefCell<String>,
    pub guess: RefCell<Guess>,
    is_pipe: bool,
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
        let buffer = Rc::new(Buffer {
            is_pipe: true,
            ..Buffer::default()
        });
        (Self::reading(buffer.clone()), Self::writing(buffer, None))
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
            Some(label) => text.split_inclusive('\n').for_each(|line| {
                let mid_line = writer.mid_line.replace(!line.ends_with('\n'));
                content.extend([if mid_line { "" } else { label.as_str() }, line]);
            }),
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
            let length =
                whole.or((!buffer.is_pipe || buffer.writers.get() == 0).then_some(rest.len()))?;
            reader.at.set(reader.at.get() + length);
            Some(rest[..length].to_owned())
        };
        buffer.waiters.until(take).await
    }

    /// Skips what has been written so far.
    pub fn drain(&self) {
        if let Self::Read(reader) = self {
            reader.at.set(reader.buffer.text.borrow().len());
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
