//! How commands write a size.

#[derive(Clone, Copy, Default)]
pub enum Units {
    /// The largest unit in which the size is a whole or half number.
    #[default]
    Exact,
    /// A place in `KMGTP`.
    Fixed(usize),
}

impl Units {
    pub const MEGABYTES: Self = Self::Fixed(1);
    pub const LETTERS: &str = "KMGTP";

    pub fn show(self, megabytes: u64) -> String {
        let (mut size, mut unit) = (megabytes as f64, 1);
        match self {
            _ if megabytes == 0 => return "0".into(),
            Self::Fixed(wanted) => (size, unit) = (size * 1024_f64.powi(1 - wanted as i32), wanted),
            Self::Exact => {
                while size >= 1024.0 && (size as u64).is_multiple_of(512) && unit < 4 {
                    (size, unit) = (size / 1024.0, unit + 1);
                }
            }
        }
        format!(
            "{size:.*}{}",
            if size.fract() == 0.0 { 0 } else { 2 },
            &Self::LETTERS[unit..=unit]
        )
    }
}
