//! The state that a node shows: a base state with flags, and the one word that `sinfo` makes of it.

/// The numbers are Slurm's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
pub enum BaseState {
    Down = 1,
    Idle = 2,
    Allocated = 3,
    Mixed = 5,
    Future = 6,
}

bitflags::bitflags! {
    /// The names, their order and the bits are Slurm's.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct NodeFlags: u32 {
        const COMPLETING = 0x400;
        const DRAIN = 0x200;
        const MAINTENANCE = 0x8000;
        const RESERVED = 0x20;
        const NOT_RESPONDING = 0x800;
        const PLANNED = 0x20_0000;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeState {
    pub base: BaseState,
    pub flags: NodeFlags,
}

/// A whole state in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summary {
    Allocated,
    Completing,
    Down,
    Drained,
    Draining,
    Future,
    Idle,
    Maintenance,
    Mixed,
    Planned,
    Reserved,
}

impl Summary {
    pub fn name(self) -> &'static str {
        self.long_and_short().0
    }

    pub fn short_name(self) -> &'static str {
        self.long_and_short().1
    }

    fn long_and_short(self) -> (&'static str, &'static str) {
        match self {
            Self::Allocated => ("allocated", "alloc"),
            Self::Completing => ("completing", "comp"),
            Self::Down => ("down", "down"),
            Self::Drained => ("drained", "drain"),
            Self::Draining => ("draining", "drng"),
            Self::Future => ("future", "futr"),
            Self::Idle => ("idle", "idle"),
            Self::Maintenance => ("maint", "maint"),
            Self::Mixed => ("mixed", "mix"),
            Self::Planned => ("planned", "plnd"),
            Self::Reserved => ("reserved", "resv"),
        }
    }
}

impl NodeState {
    pub fn has(self, flag: NodeFlags) -> bool {
        self.flags.contains(flag)
    }

    /// Slurm's number for it, by which `sinfo` sorts.
    pub fn number(self) -> u32 {
        self.base as u32 | self.flags.bits()
    }

    /// The name of its base state, and then those of its flags.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let flags = self.flags.iter_names().map(|(name, _)| name);
        std::iter::once(self.base.into()).chain(flags)
    }

    pub fn is_busy(self) -> bool {
        matches!(self.base, BaseState::Allocated | BaseState::Mixed)
            || self.has(NodeFlags::COMPLETING)
    }

    pub fn is_out_of_service(self) -> bool {
        self.has(NodeFlags::DRAIN) || self.base == BaseState::Down
    }

    pub fn summary(self) -> Summary {
        if self.has(NodeFlags::DRAIN) {
            return if self.is_busy() {
                Summary::Draining
            } else {
                Summary::Drained
            };
        }
        match self.base {
            BaseState::Down => Summary::Down,
            BaseState::Allocated => Summary::Allocated,
            BaseState::Idle if self.has(NodeFlags::MAINTENANCE) => Summary::Maintenance,
            _ if self.has(NodeFlags::COMPLETING) => Summary::Completing,
            BaseState::Mixed => Summary::Mixed,
            BaseState::Future => Summary::Future,
            BaseState::Idle if self.has(NodeFlags::NOT_RESPONDING) => Summary::Idle,
            BaseState::Idle if self.has(NodeFlags::RESERVED) => Summary::Reserved,
            BaseState::Idle if self.has(NodeFlags::PLANNED) => Summary::Planned,
            BaseState::Idle => Summary::Idle,
        }
    }

    /// The sign after the summary, for the first flag that the word itself leaves out.
    pub fn mark(self) -> Option<char> {
        match self.summary() {
            summary if summary != Summary::Maintenance && self.has(NodeFlags::MAINTENANCE) => {
                Some('$')
            }
            _ if self.has(NodeFlags::NOT_RESPONDING) => Some('*'),
            Summary::Allocated if self.has(NodeFlags::COMPLETING) => Some('+'),
            Summary::Mixed if self.has(NodeFlags::PLANNED) => Some('-'),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::BaseState::*;
    use super::*;

    #[test]
    fn a_state_is_one_word_and_at_most_one_mark() {
        for (base, flags, wanted) in [
            (Idle, "", "idle"),
            (Idle, "DRAIN", "drain"),
            (Idle, "DRAIN | COMPLETING", "drng"),
            (Down, "NOT_RESPONDING", "down*"),
            (Allocated, "COMPLETING", "alloc+"),
            (Allocated, "COMPLETING | NOT_RESPONDING", "alloc*"),
            (Mixed, "COMPLETING", "comp"),
            (Mixed, "PLANNED", "mix-"),
            (Mixed, "MAINTENANCE | RESERVED | NOT_RESPONDING", "mix$"),
            (Idle, "MAINTENANCE | RESERVED | NOT_RESPONDING", "maint*"),
            (Idle, "RESERVED | PLANNED", "resv"),
            (Idle, "RESERVED | NOT_RESPONDING", "idle*"),
        ] {
            let flags = bitflags::parser::from_str(flags).unwrap();
            let state = NodeState { base, flags };
            let mut shown = state.summary().short_name().to_owned();
            shown.extend(state.mark());
            assert_eq!(shown, wanted, "{state:?}");
        }
    }

    #[test]
    fn flags_follow_the_base_in_slurms_order() {
        let flags = NodeFlags::RESERVED | NodeFlags::DRAIN | NodeFlags::COMPLETING;
        let state = NodeState { base: Mixed, flags };
        assert_eq!(
            itertools::join(state.names(), "+"),
            "MIXED+COMPLETING+DRAIN+RESERVED"
        );
        assert_eq!(state.number(), 0x625);
    }
}
