//! `TRESBillingWeights` and `PriorityWeightTRES`: a weight for each of some resources.

use crate::base::{Resource, Tres};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TresWeights {
    /// As it was written, which is how Slurm shows it.
    pub text: String,
    /// For memory, the weight of a megabyte.
    weights: Vec<(Resource, f64)>,
}

/// How the weighed resources make up a bill.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Billing {
    #[default]
    Sum,
    /// `PriorityFlags=MAX_TRES`: the dearest of what nodes provide, and the licences on top.
    Largest,
}

impl TresWeights {
    /// Fails with the item that is not a resource and its weight.
    pub(super) fn parse(text: &str) -> Result<Self, &str> {
        let mut weights = Vec::new();
        for item in text
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
        {
            weights.push(read_weight(item).ok_or(item)?);
        }
        weights.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(Self {
            text: text.into(),
            weights,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Resource, f64)> {
        self.weights
            .iter()
            .map(|(resource, weight)| (resource, *weight))
    }

    /// What `tres` costs in a second. Without weights, that is its number of CPUs.
    pub fn bill(&self, tres: &Tres, billing: Billing) -> f64 {
        if self.is_empty() {
            return tres.amount(&Resource::Cpu) as f64;
        }
        let mut largest = 0.0_f64;
        let mut sum = 0.0;
        for (resource, weight) in self.iter() {
            let cost = weight * tres.amount(resource) as f64;
            match (resource, billing) {
                (Resource::Billing, _) => {}
                (Resource::License(_) | Resource::Other(_), _) | (_, Billing::Sum) => sum += cost,
                (_, Billing::Largest) => largest = largest.max(cost),
            }
        }
        largest + sum
    }
}

/// A suffix names the unit that the weight is for: `Mem=0.25G` is a quarter for each gigabyte.
fn read_weight(item: &str) -> Option<(Resource, f64)> {
    let (name, weight) = item.split_once('=')?;
    let resource: Resource = name.parse().ok()?;
    let digits = weight.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let number = digits.parse::<f64>().ok().filter(|it| it.is_finite())?;
    let Some(suffix) = weight[digits.len()..].chars().next() else {
        return Some((resource, number));
    };
    let given = 1 + "KMGTP".find(suffix.to_ascii_uppercase())? as i32;
    let own = if resource == Resource::Memory { 2 } else { 0 };
    Some((resource, number / 1024_f64.powi((given - own).max(0))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bill(weights: &str, tres: &str, billing: Billing) -> f64 {
        let weights = TresWeights::parse(weights).unwrap();
        weights.bill(&tres.parse().unwrap(), billing)
    }

    #[test]
    fn a_typed_gpu_pays_both_weights() {
        let weights = "CPU=1.5,Mem=0.25G,GRES/gpu=2,GRES/gpu:big=8";
        let tres = "cpu=1,mem=6G,gres/gpu=1,gres/gpu:big=1";
        assert_eq!(bill(weights, tres, Billing::Sum), 13.0);
    }

    #[test]
    fn max_tres_adds_licences_to_the_dearest_of_the_rest() {
        let weights = "CPU=2,Mem=1G,GRES/gpu=7,License/solver=3";
        let tres = "cpu=1,mem=9G,gres/gpu=1,license/solver=2";
        assert_eq!(bill(weights, tres, Billing::Largest), 15.0);
    }

    #[test]
    fn a_weight_that_is_no_number_is_refused() {
        for text in ["CPU", "CPU=x", "CPU=1X", "Cores=1"] {
            assert!(TresWeights::parse(text).is_err());
        }
    }
}
