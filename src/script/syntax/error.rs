//! Why shell text cannot be read.

#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub cause: String,
    pub line: usize,
    /// The text may be valid, but it is past a limit.
    pub too_deep: bool,
}

impl SyntaxError {
    pub fn new(cause: impl Into<String>, line: usize) -> Self {
        Self {
            cause: cause.into(),
            line,
            too_deep: false,
        }
    }

    pub fn too_deep(what: &str, limit: usize, line: usize) -> Self {
        Self {
            cause: format!("{what} are nested deeper than the limit of {limit}"),
            line,
            too_deep: true,
        }
    }
}
