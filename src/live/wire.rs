//! Frames on a Unix socket: two lengths, a message in JSON, raw bytes, and perhaps a file descriptor.
#![allow(unsafe_code, reason = "descriptors arrive from the kernel as numbers")]

use std::collections::VecDeque;
use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The most that a frame's message, or its bytes, may take.
pub const MAX_PART: usize = 16 << 20;
pub const CHUNK: usize = 64 << 10;
/// The two lengths that begin a frame.
const HEADER: usize = 2 * size_of::<u32>();

pub fn frame(message: &impl Serialize, bytes: &[u8]) -> Vec<u8> {
    let json =
        serde_json::to_vec(message).expect("messages have no maps with other keys than strings");
    [
        &(json.len() as u32).to_le_bytes()[..],
        &(bytes.len() as u32).to_le_bytes(),
        &json,
        bytes,
    ]
    .concat()
}

fn send_some(
    socket: &UnixStream,
    bytes: &[u8],
    file: Option<&OwnedFd>,
    flags: MsgFlags,
) -> nix::Result<usize> {
    let file = file.map(AsRawFd::as_raw_fd);
    let rights = [ControlMessage::ScmRights(file.as_slice())];
    let control = if file.is_none() { &[][..] } else { &rights };
    sendmsg::<()>(
        socket.as_raw_fd(),
        &[IoSlice::new(bytes)],
        control,
        flags | MsgFlags::MSG_NOSIGNAL,
        None,
    )
}

/// Sends as much as there is room for, and says how much that was. The file has gone if any of it has.
pub fn send_now(socket: &UnixStream, bytes: &[u8], file: Option<&OwnedFd>) -> io::Result<usize> {
    match send_some(socket, bytes, file, MsgFlags::MSG_DONTWAIT) {
        Err(Errno::EAGAIN | Errno::EINTR) => Ok(0),
        sent => Ok(sent?),
    }
}

/// Sends whole frames, waiting for room. The file goes with the first.
pub fn send(socket: &UnixStream, mut frames: &[u8], mut file: Option<OwnedFd>) -> io::Result<()> {
    while !frames.is_empty() {
        match send_some(socket, frames, file.as_ref(), MsgFlags::empty()) {
            Ok(count) => {
                frames = &frames[count..];
                file = None;
            }
            Err(Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(())
}

pub struct Wire {
    socket: UnixStream,
    input: Vec<u8>,
    /// How much of `input` has been handed out.
    taken: usize,
    /// `None` if the other end has no business sending any.
    files: Option<VecDeque<OwnedFd>>,
    output: Vec<u8>,
    closed: bool,
}

impl Wire {
    pub fn new(socket: impl Into<UnixStream>) -> Self {
        Self {
            socket: socket.into(),
            input: Vec::new(),
            taken: 0,
            files: None,
            output: Vec::new(),
            closed: false,
        }
    }

    pub fn with_files(socket: impl Into<UnixStream>) -> Self {
        Self {
            files: Some(VecDeque::new()),
            ..Self::new(socket)
        }
    }

    pub fn socket(&self) -> &UnixStream {
        &self.socket
    }

    /// Whether the other end has gone, or has sent what is no frame.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// Waits for the next frame. `None` once the wire is closed.
    pub fn receive<T: DeserializeOwned>(&mut self) -> Option<(T, Vec<u8>)> {
        loop {
            if let Some(frame) = self.buffered() {
                return Some(frame);
            }
            if self.closed || !self.read(MsgFlags::empty()) {
                return None;
            }
        }
    }

    /// Reads what has arrived, up to about `limit` bytes, and returns the whole frames in it.
    pub fn arrived<T: DeserializeOwned>(&mut self, limit: usize) -> Vec<(T, Vec<u8>)> {
        let before = self.input.len() - self.taken;
        while !self.closed && self.read(MsgFlags::MSG_DONTWAIT) {
            if self.input.len() - before >= limit {
                break;
            }
        }
        std::iter::from_fn(|| self.buffered()).collect()
    }

    /// The file that came with the frame just received.
    pub fn take_file(&mut self) -> Option<OwnedFd> {
        self.files.as_mut()?.pop_front()
    }

    /// Sends a frame, waiting for room. A failure shows as a closed wire at the next read.
    pub fn send(&self, message: &impl Serialize, bytes: &[u8]) {
        let _ = send(&self.socket, &frame(message, bytes), None);
    }

    /// Adds a frame to those that [`Wire::flush`] sends.
    pub fn queue(&mut self, message: &impl Serialize, bytes: &[u8]) {
        self.output.extend(frame(message, bytes));
    }

    /// Sends as much as there is room for. What nobody can receive any more is dropped.
    pub fn flush(&mut self) {
        while !self.output.is_empty() {
            match send_now(&self.socket, &self.output, None) {
                Ok(0) => return,
                Ok(count) => drop(self.output.drain(..count)),
                Err(_) => self.output.clear(),
            }
        }
    }

    pub fn backlog(&self) -> usize {
        self.output.len()
    }

    fn read(&mut self, flags: MsgFlags) -> bool {
        self.input.drain(..std::mem::take(&mut self.taken));
        let mut buffer = [0; CHUNK / 4];
        let mut space = nix::cmsg_space!([RawFd; 4]);
        let count = loop {
            let control = self.files.is_some().then_some(&mut space[..]);
            let mut slices = [IoSliceMut::new(&mut buffer)];
            match recvmsg::<()>(
                self.socket.as_raw_fd(),
                &mut slices,
                control,
                flags | MsgFlags::MSG_CMSG_CLOEXEC,
            ) {
                Ok(received) => {
                    for control in received.cmsgs().into_iter().flatten() {
                        if let (ControlMessageOwned::ScmRights(new), Some(files)) =
                            (control, &mut self.files)
                        {
                            for file in new {
                                // SAFETY: the kernel has just made this descriptor for this process.
                                files.push_back(unsafe { OwnedFd::from_raw_fd(file) });
                            }
                        }
                    }
                    break received.bytes;
                }
                Err(Errno::EINTR) => {}
                Err(Errno::EAGAIN) => return false,
                Err(_) => break 0,
            }
        };
        self.input.extend(&buffer[..count]);
        self.closed |= count == 0;
        count > 0
    }

    fn buffered<T: DeserializeOwned>(&mut self) -> Option<(T, Vec<u8>)> {
        let (json_length, rest) = self.input[self.taken..].split_first_chunk()?;
        let (bytes_length, rest) = rest.split_first_chunk()?;
        let [json_length, bytes_length] =
            [json_length, bytes_length].map(|length| u32::from_le_bytes(*length) as usize);
        if json_length.max(bytes_length) <= MAX_PART {
            let (json, bytes) = rest
                .get(..json_length + bytes_length)?
                .split_at(json_length);
            if let Ok(message) = serde_json::from_slice(json) {
                self.taken += HEADER + json_length + bytes_length;
                return Some((message, bytes.to_vec()));
            }
        }
        self.closed = true;
        None
    }
}

/// The files that a loop waits for.
#[derive(Default)]
pub struct PollSet<'a>(Vec<PollFd<'a>>);

impl<'a> PollSet<'a> {
    pub fn readable(&mut self, file: &'a impl AsFd) {
        self.0.push(PollFd::new(file.as_fd(), PollFlags::POLLIN));
    }

    pub fn writable(&mut self, file: &'a impl AsFd) {
        self.0.push(PollFd::new(file.as_fd(), PollFlags::POLLOUT));
    }

    /// For frames.
    pub fn incoming(&mut self, wire: &'a Wire) {
        if !wire.closed {
            self.readable(&wire.socket);
        }
    }

    /// For room to send the backlog.
    pub fn outgoing(&mut self, wire: &'a Wire) {
        if wire.backlog() > 0 {
            self.writable(&wire.socket);
        }
    }

    /// Returns the descriptors that are ready.
    pub fn wait(mut self, longest: Option<Duration>) -> Vec<RawFd> {
        let timeout = longest.and_then(|span| PollTimeout::try_from(span).ok());
        let _ = nix::poll::poll(&mut self.0, timeout.unwrap_or(PollTimeout::NONE));
        self.0
            .iter()
            .filter(|file| file.any().unwrap_or(true))
            .map(|file| file.as_fd().as_raw_fd())
            .collect()
    }
}
