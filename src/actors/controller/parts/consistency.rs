//! How a part reports that it disagrees with the records.

use std::fmt::Debug;

#[derive(Debug, thiserror::Error)]
#[error("the controller's {what} disagrees with its records: {detail}")]
pub struct Inconsistency {
    what: &'static str,
    detail: String,
}

pub type Checked = Result<(), Inconsistency>;

pub fn same<T: PartialEq + Debug>(what: &'static str, kept: T, rebuilt: T) -> Checked {
    if kept == rebuilt {
        return Ok(());
    }
    let detail = format!("it has {kept:?}, and they give {rebuilt:?}");
    Err(Inconsistency { what, detail })
}

/// Fails if there is any item that is `wrong`.
pub fn none<T: Debug>(what: &'static str, wrong: impl IntoIterator<Item = T>) -> Checked {
    match wrong.into_iter().next() {
        Some(item) => Err(Inconsistency {
            what,
            detail: format!("they differ on {item:?}"),
        }),
        None => Ok(()),
    }
}
