//! `scontrol show licenses`.

use super::super::Outcome;
use super::super::view::View;
use super::page::Page;
use crate::release::rules;

pub fn licenses(view: &View, name: Option<&str>, page: &mut Page) -> Outcome {
    let between = if page.is_one_line { " " } else { "\n    " };
    for id in view.licenses().ids() {
        let license = &view.licenses()[id];
        if name.is_none_or(|name| license.name == name) {
            page.text += &format!(
                "LicenseName={}{between}Total={} Used={} Free={} Reserved={} Remote=no\n",
                license.name,
                license.total,
                license.used,
                license.total.saturating_sub(license.used),
                view.reserved_count(id)
            );
        }
    }
    if !page.text.is_empty() {
        return Ok(());
    }
    match name {
        Some(name) if view.has(rules::UNKNOWN_LICENSE_IS_ERROR) => {
            return Err(format!("scontrol: error: query \"{name}\" matched zero licenses.").into());
        }
        Some(_) => {}
        None => page.text += "No licenses configured in Slurm.\n",
    }
    Ok(())
}
