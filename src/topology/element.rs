//! Reading one element of an hwloc XML file.

use roxmltree::Node;

use super::MAX_INDEX;
use crate::base::{Bits, InputError};

pub fn error_at(node: Node, cause: impl Into<String>) -> InputError {
    InputError::new(cause).at_line(node.document().text_pos_at(node.range().start).row as usize)
}

pub fn objects<'a, 'i>(parent: Node<'a, 'i>) -> impl Iterator<Item = Node<'a, 'i>> {
    parent
        .children()
        .filter(|child| child.has_tag_name("object"))
}

/// Reads `0x000000ff,,0xffffffff`: words of 32 bits, the highest first, with those that are zero left empty.
pub fn set(node: Node, attribute: &str) -> Result<Bits, InputError> {
    let kind = node.attribute("type").unwrap_or_default();
    let text = node
        .attribute(attribute)
        .ok_or_else(|| error_at(node, format!("{kind} object without `{attribute}`")))?;
    let bad = || {
        error_at(
            node,
            format!("the `{attribute}` of this {kind} is not a mask of at most {MAX_INDEX} bits"),
        )
    };
    let mut bits = Bits::new();
    for (place, word) in (0..)
        .zip(text.trim().rsplit(','))
        .filter(|(_, word)| !word.is_empty())
    {
        if place >= MAX_INDEX / 32 {
            return Err(bad());
        }
        let word = u32::from_str_radix(word.trim_start_matches("0x"), 16).map_err(|_| bad())?;
        bits.extend(
            (0..32)
                .filter(|bit| word >> bit & 1 == 1)
                .map(|bit| place * 32 + bit),
        );
    }
    Ok(bits)
}

pub fn info<'a>(object: Node<'a, '_>, name: &str) -> Option<&'a str> {
    object
        .children()
        .find(|child| child.has_tag_name("info") && child.attribute("name") == Some(name))?
        .attribute("value")
}
