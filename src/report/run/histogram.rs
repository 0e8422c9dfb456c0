//! Percentiles in bounded memory.

use serde::Serialize;

/// Values that agree in their exponent and the first 8 bits of their fraction share a bin: within 0.4%.
const DROPPED_BITS: u32 = 52 - 8;

/// The first bin has all values up to about this one, which is less than a tick of the clock.
const LEAST: f64 = 5e-7;

/// Of values that are not negative.
#[derive(Default)]
pub struct Histogram {
    /// How many values each bin has, and the largest.
    bins: Vec<(u64, f64)>,
    count: u64,
    sum: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Percentiles {
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub max: f64,
}

impl Histogram {
    pub fn add(&mut self, value: f64) {
        let bin = (value.to_bits().saturating_sub(LEAST.to_bits()) >> DROPPED_BITS) as usize;
        if bin >= self.bins.len() {
            self.bins.resize(bin + 1, (0, 0.0));
        }
        let (count, largest) = &mut self.bins[bin];
        *count += 1;
        *largest = largest.max(value);
        self.count += 1;
        self.sum += value;
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.count.max(1) as f64
    }

    /// By nearest rank.
    pub fn percentiles(&self) -> Percentiles {
        let [p50, p90, p99, max] = [50, 90, 99, 100].map(|percent| {
            let mut seen = 0;
            for &(count, largest) in &self.bins {
                seen += count;
                if seen * 100 >= self.count * percent {
                    return largest;
                }
            }
            0.0
        });
        Percentiles { p50, p90, p99, max }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_within_half_a_percent() {
        let mut histogram = Histogram::default();
        for value in 1..=100_000 {
            histogram.add(value.into());
        }
        let Percentiles { p50, p90, p99, max } = histogram.percentiles();
        for (got, exact) in [(p50, 50_000.0), (p90, 90_000.0), (p99, 99_000.0)] {
            assert!((exact..exact * 1.005).contains(&got), "{got} for {exact}");
        }
        assert_eq!((max, histogram.mean()), (100_000.0, 50_000.5));
    }
}
