//! Trackable resources (TRES): what jobs hold, what limits bound, and what accounting records.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use itertools::Itertools;
use smallvec::SmallVec;

/// One kind of trackable resource. Those that every cluster has come first, in Slurm's order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Resource {
    Cpu,
    /// Counted in megabytes.
    Memory,
    Energy,
    Node,
    Billing,
    /// `gres/gpu`, of any type. It has a variant so that the scheduler allocates no name for it.
    Gpu,
    /// Any other GRES, as `NAME` or `NAME:TYPE`. [`Resource::gres`] makes one.
    Gres(Arc<str>),
    License(Arc<str>),
    /// The whole name of one such as `fs/disk`, `bb/datawarp` or `vmem`.
    Other(Arc<str>),
}

impl Resource {
    pub fn gres(name: &str, model: Option<&str>) -> Self {
        match (name, model) {
            ("gpu", None) => Self::Gpu,
            (name, None) => Self::Gres(name.into()),
            (name, Some(model)) => Self::Gres(format!("{name}:{model}").into()),
        }
    }

    /// The name and type of a GRES.
    pub fn as_gres(&self) -> Option<(&str, Option<&str>)> {
        match self {
            Self::Gpu => Some(("gpu", None)),
            Self::Gres(gres) => Some(match gres.split_once(':') {
                Some((name, model)) => (name, Some(model)),
                None => (gres, None),
            }),
            _ => None,
        }
    }
}

impl FromStr for Resource {
    type Err = TresError;

    /// The part before a `/` may be in any case. A name after it is kept as it is written.
    fn from_str(text: &str) -> Result<Self, TresError> {
        let (kind, name) = match text.split_once('/') {
            Some((kind, name)) => (kind, Some(name)),
            None => (text, None),
        };
        Ok(match (kind.to_ascii_lowercase().as_str(), name) {
            ("cpu", None) => Self::Cpu,
            ("mem", None) => Self::Memory,
            ("energy", None) => Self::Energy,
            ("node", None) => Self::Node,
            ("billing", None) => Self::Billing,
            (kind @ ("vmem" | "pages"), None) => Self::Other(kind.into()),
            ("gres", Some(name)) => Self::gres(name, None),
            ("license", Some(name)) => Self::License(name.into()),
            (kind, Some(name)) => Self::Other(format!("{kind}/{name}").into()),
            (_, None) => return Err(TresError::UnknownResource(text.into())),
        })
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Memory => f.write_str("mem"),
            Self::Energy => f.write_str("energy"),
            Self::Node => f.write_str("node"),
            Self::Billing => f.write_str("billing"),
            Self::Gpu => f.write_str("gres/gpu"),
            Self::Gres(name) => write!(f, "gres/{name}"),
            Self::License(name) => write!(f, "license/{name}"),
            Self::Other(name) => f.write_str(name),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TresError {
    #[error("`{0}` is not of the form NAME=AMOUNT")]
    NoAmount(String),
    #[error("`{0}` is not a trackable resource")]
    UnknownResource(String),
    #[error("`{0}` is not an amount")]
    BadAmount(String),
}

/// The order in which a command lists resources.
#[derive(Clone, Copy, Debug)]
pub enum TresOrder<'a> {
    /// As `scontrol` and `squeue` do: the built-in ones, then these names of
    /// `AccountingStorageTRES`.
    ById(&'a [String]),
    /// As `sacct` and `sacctmgr` do.
    ByName,
}

/// An amount of each of some resources. An amount of 0 differs from none: as a limit it forbids.
///
/// The entries are sorted, so equal sets compare equal. A job's usual five need no allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tres(SmallVec<[(Resource, u64); 5]>);

impl Tres {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, resource: &Resource) -> Option<u64> {
        let (_, amount) = self.0.iter().find(|(own, _)| own == resource)?;
        Some(*amount)
    }

    /// The amount of `resource`, or 0 if it has none.
    pub fn amount(&self, resource: &Resource) -> u64 {
        self.get(resource).unwrap_or(0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Resource, u64)> {
        self.0.iter().map(|(resource, amount)| (resource, *amount))
    }

    pub fn set(&mut self, resource: Resource, amount: u64) {
        match self.0.binary_search_by(|(own, _)| own.cmp(&resource)) {
            Ok(index) => self.0[index].1 = amount,
            Err(index) => self.0.insert(index, (resource, amount)),
        }
    }

    pub fn remove(&mut self, resource: &Resource) {
        self.0.retain(|(own, _)| own != resource);
    }

    pub fn without_zeros(mut self) -> Self {
        self.0.retain(|(_, amount)| *amount > 0);
        self
    }

    /// Adds to a sum. A sum has no entries of 0, so it depends only on what is in it now.
    pub fn add(&mut self, more: &Self) {
        for (resource, amount) in more.iter().filter(|(_, amount)| *amount > 0) {
            let sum = self.amount(resource).saturating_add(amount);
            self.set(resource.clone(), sum);
        }
    }

    /// Undoes [`Tres::add`].
    pub fn subtract(&mut self, less: &Self) {
        self.0.retain(|(resource, amount)| {
            *amount = amount.saturating_sub(less.amount(resource));
            *amount > 0
        });
    }

    pub fn update(&mut self, update: &TresUpdate) {
        let TresUpdate::Amounts(amounts) = update else {
            return self.0.clear();
        };
        for (resource, amount) in amounts {
            match amount {
                Some(amount) => self.set(resource.clone(), *amount),
                None => self.remove(resource),
            }
        }
    }

    /// Writes every entry. Commands differ in how they write a size, so `size` is given megabytes.
    pub fn show(&self, order: TresOrder<'_>, size: impl Fn(u64) -> String) -> String {
        let mut entries = self.iter().collect_vec();
        match order {
            // Slurm sorts whole items, so `gres/gpu:a100=1` comes before `gres/gpu=1`.
            TresOrder::ByName => entries.sort_by_cached_key(|(resource, _)| format!("{resource}=")),
            TresOrder::ById(accounted) => entries.sort_by_cached_key(|(resource, _)| {
                if **resource <= Resource::Billing {
                    return None;
                }
                let name = resource.to_string();
                let index = accounted.iter().position(|own| *own == name);
                Some(index.unwrap_or(accounted.len()))
            }),
        }
        entries
            .into_iter()
            .map(|(resource, amount)| match resource {
                Resource::Memory => format!("{resource}={}", size(amount)),
                _ => format!("{resource}={amount}"),
            })
            .join(",")
    }
}

/// A change to a [`Tres`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TresUpdate {
    Clear,
    /// `None` removes a resource. Those that are not named stay.
    Amounts(Vec<(Resource, Option<u64>)>),
}

impl FromStr for TresUpdate {
    type Err = TresError;

    /// Reads a list such as `cpu=4,mem=1.50G,gres/gpu:a100=2`. An amount of `-1` removes its
    /// resource, as in `sacctmgr`.
    fn from_str(list: &str) -> Result<Self, TresError> {
        let mut amounts = Vec::new();
        for item in list
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
        {
            let (name, amount) = item
                .split_once('=')
                .ok_or_else(|| TresError::NoAmount(item.into()))?;
            let resource: Resource = name.parse()?;
            let amount = match amount {
                "-1" => None,
                _ => Some(
                    parse_amount(&resource, amount)
                        .ok_or_else(|| TresError::BadAmount(amount.into()))?,
                ),
            };
            amounts.push((resource, amount));
        }
        Ok(Self::Amounts(amounts))
    }
}

/// Reads a number with an optional unit from `KMGTP`, each 1024 times the one before. Memory
/// without a unit is in megabytes. A fraction is rounded up.
fn parse_amount(resource: &Resource, text: &str) -> Option<u64> {
    /// Far beyond any real size, and low enough for sums and products of sizes to fit.
    const MOST_MEGABYTES: u64 = 1 << 48;
    const UNITS: [&str; 6] = ["", "K", "M", "G", "T", "P"];
    const MEGA: usize = 2;

    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = text[digits.len()..].to_ascii_uppercase();
    let is_memory = *resource == Resource::Memory;
    let own = if is_memory { MEGA } else { 0 };
    let given = match unit.strip_suffix('B').unwrap_or(&unit) {
        "" if unit.is_empty() => own,
        letter => 1 + UNITS[1..].iter().position(|known| *known == letter)?,
    };
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let numerator: u128 = format!("{whole}{fraction}").parse::<u64>().ok()?.into();
    let denominator = 10_u128.checked_pow(fraction.len().try_into().ok()?)?;
    let amount = (numerator << (10 * given)).div_ceil(denominator.checked_mul(1 << (10 * own))?);
    let amount = u64::try_from(amount).ok()?;
    (!is_memory || amount < MOST_MEGABYTES).then_some(amount)
}

impl FromStr for Tres {
    type Err = TresError;

    fn from_str(list: &str) -> Result<Self, TresError> {
        let mut tres = Self::default();
        tres.update(&list.parse()?);
        Ok(tres)
    }
}

impl FromIterator<(Resource, u64)> for Tres {
    fn from_iter<I: IntoIterator<Item = (Resource, u64)>>(entries: I) -> Self {
        let mut tres = Self::default();
        for (resource, amount) in entries {
            tres.set(resource, amount);
        }
        tres
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tres(list: &str) -> Tres {
        list.parse().unwrap()
    }

    fn megabytes(size: u64) -> String {
        format!("{size}M")
    }

    #[test]
    fn any_resource_is_read_and_written_in_both_orders() {
        let all = tres("license/ansys=3,Node=1,gres/gpu=2,gres/gpu:a100=2,mem=1.50G,billing=1K");
        assert_eq!(all.amount(&Resource::gres("gpu", Some("a100"))), 2);
        assert_eq!(
            all.show(TresOrder::ByName, megabytes),
            "billing=1024,gres/gpu:a100=2,gres/gpu=2,license/ansys=3,mem=1536M,node=1"
        );
        let accounted = ["license/ansys", "gres/gpu", "gres/gpu:a100"].map(String::from);
        assert_eq!(
            all.show(TresOrder::ById(&accounted), megabytes),
            "mem=1536M,node=1,billing=1024,license/ansys=3,gres/gpu=2,gres/gpu:a100=2"
        );
    }

    #[test]
    fn memory_is_in_megabytes() {
        for (size, wanted) in [("400", 400), ("512MB", 512), ("1g", 1024), ("1025K", 2)] {
            assert_eq!(parse_amount(&Resource::Memory, size), Some(wanted));
        }
        for size in ["", "G", "1x", "1B", "-2", "1.2.3", "999999999P"] {
            assert_eq!(parse_amount(&Resource::Memory, size), None, "{size}");
        }
    }

    #[test]
    fn an_update_keeps_what_it_does_not_name() {
        let mut limit = tres("cpu=4,node=2");
        limit.update(&"node=-1,gres/gpu=0".parse().unwrap());
        assert_eq!(limit, tres("cpu=4,gres/gpu=0"));
        assert_eq!(
            "cores=1".parse::<Tres>(),
            Err(TresError::UnknownResource("cores".into()))
        );
    }

    #[test]
    fn a_sum_forgets_what_has_left_it() {
        let mut sum = tres("cpu=4");
        let job = tres("cpu=1,mem=0,gres/gpu=2");
        sum.add(&job);
        assert_eq!(sum, tres("cpu=5,gres/gpu=2"));
        sum.subtract(&job);
        assert_eq!(sum, tres("cpu=4"));
    }
}
