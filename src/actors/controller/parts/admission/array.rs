//! `--array`.

use itertools::Itertools;

use crate::base::Bits;
use crate::records::Array;

/// Reads `1,3,5-15:2%4`, whose indices must be below `max_array_size`.
pub fn read_array(text: &str, max_array_size: u32) -> Option<Array> {
    let (list, throttle) = text.split_once('%').unwrap_or((text, "0"));
    let bracketed = list
        .strip_prefix('[')
        .and_then(|list| list.strip_suffix(']'));
    let mut indices = Bits::new();
    for part in bracketed.unwrap_or(list).split(',') {
        let (range, stride) = part.split_once(':').unwrap_or((part, "1"));
        let stride = stride.parse().ok().filter(|stride| *stride > 0)?;
        indices.extend(
            Bits::parse_list(range, max_array_size)?
                .iter()
                .step_by(stride),
        );
    }
    // Slurm works the step out from the indices, whatever was typed.
    let step = indices
        .iter()
        .tuple_windows()
        .map(|(index, next)| next - index)
        .all_equal_value()
        .unwrap_or(1);
    let throttle: u32 = throttle.parse().ok()?;
    Some(Array {
        step,
        throttle: (throttle > 0).then_some(throttle),
        pending: indices.clone(),
        unfinished: indices.len(),
        records: 1,
        indices,
        ..Array::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_step_is_the_gap_that_all_indices_have() {
        let array = read_array("1,3,5-9:2%4", 100).unwrap();
        assert_eq!(array.indices.iter().collect_vec(), [1, 3, 5, 7, 9]);
        assert_eq!((array.step, array.throttle), (2, Some(4)));
        assert_eq!(read_array("1,2,5", 100).unwrap().step, 1);
    }

    #[test]
    fn an_index_at_the_limit_and_a_stride_of_zero_are_refused() {
        for text in ["100", "1-5:0", "1-5%x"] {
            assert!(read_array(text, 100).is_none(), "{text}");
        }
    }
}
