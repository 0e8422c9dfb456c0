//! How commands write a size.

#[derive(Clone, Copy, Default)]
pub enum Units {
    /// The largest unit in which the size is a whole or half number.
    #[default]
    Exact,
    /// An index in [`Units::LETTERS`].
    Fixed(usize),
}

const MEGA: usize = 1;

impl Units {
    pub const MEGABYTES: Self = Self::Fixed(MEGA);
    pub const LETTERS: &str = "KMGTP";

    pub fn show(self, megabytes: u64) -> String {
        if megabytes == 0 {
            return "0".into();
        }
        let size_in = |unit: usize| megabytes as f64 * 1024_f64.powi(MEGA as i32 - unit as i32);
        let unit = match self {
            Self::Fixed(unit) => unit,
            Self::Exact => {
                let largest = Self::LETTERS.len() - 1;
                let fits_next = |size: f64| size >= 1024.0 && (size as u64).is_multiple_of(512);
                (MEGA..largest)
                    .find(|&unit| !fits_next(size_in(unit)))
                    .unwrap_or(largest)
            }
        };
        let size = size_in(unit);
        let decimals = if size.fract() == 0.0 { 0 } else { 2 };
        format!("{size:.decimals$}{}", &Self::LETTERS[unit..=unit])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_takes_the_largest_unit_that_keeps_it_whole_or_half() {
        let sizes = [0, 512, 1000, 1536, 4000, 3 << 20].map(|size| Units::Exact.show(size));
        assert_eq!(sizes, ["0", "512M", "1000M", "1.50G", "4000M", "3T"]);
        assert_eq!(Units::Fixed(0).show(2), "2048K");
        assert_eq!(Units::Fixed(2).show(4000), "3.91G");
    }
}
