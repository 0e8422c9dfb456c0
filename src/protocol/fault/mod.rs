//! The vocabulary of faults, and those that are in force.

mod active;
mod format;
mod heal;
mod kind;
mod settings;
mod value;

pub use active::{Active, FaultId, Faults, Hit, Subject};
pub use heal::Heal;
pub use kind::{Kind, Rpc, Scope, Setting};
pub use settings::{Name, Settings, Trigger};
pub use value::{Fault, Harm};
