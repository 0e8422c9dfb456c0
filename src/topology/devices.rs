//! The GPUs in an hwloc XML file.

use roxmltree::Node;

use super::element::{error_at, info, objects, set};
use super::{Gpu, Topology, Vendor};
use crate::base::InputError;

const MAX_GPUS: usize = 1024;

/// The prefixes of OS devices' names. The first three give the numbers that Slurm's `AutoDetect` finds.
const DRIVERS: [(&str, Option<Vendor>); 5] = [
    ("nvml", Some(Vendor::Nvidia)),
    ("rsmi", Some(Vendor::Amd)),
    ("ze", Some(Vendor::Intel)),
    ("cuda", Some(Vendor::Nvidia)),
    ("opencl", None),
];

/// One GPU for each PCI device, however many drivers list it, in the order of its best driver or else of the bus.
pub fn gpus(root: Node, topology: &Topology) -> Result<Vec<Gpu>, InputError> {
    let is =
        |node: &Node, kind| node.has_tag_name("object") && node.attribute("type") == Some(kind);
    let mut found = Vec::new();
    for device in root.descendants().filter(|node| is(node, "PCIDev")) {
        let best = objects(device)
            .filter_map(|child| Some((driver(child)?, child)))
            .min_by_key(|(order, _)| *order);
        let by_class = accelerator_vendor(device);
        if best.is_none() && by_class.is_none() {
            continue;
        }
        if found.len() == MAX_GPUS {
            return Err(error_at(
                device,
                format!("more than the limit of {MAX_GPUS} GPUs"),
            ));
        }
        let near = device
            .ancestors()
            .find(|above| above.has_attribute("cpuset"));
        let cpus = near
            .map(|above| set(above, "cpuset"))
            .transpose()?
            .unwrap_or_default();
        let model = best
            .and_then(|(_, child)| info(child, "GPUModel"))
            .or_else(|| info(device, "PCIDevice"));
        let vendor = best
            .and_then(|((driver, _), _)| DRIVERS[driver].1)
            .or(by_class);
        let gpu = Gpu {
            model: model.map(str::to_owned),
            vendor,
            cores: topology.cores_of(&cpus),
        };
        found.push((
            (best.map(|(order, _)| order), device.attribute("pci_busid")),
            gpu,
        ));
    }
    // Where drivers were there to ask, a device that none of them lists is not for computing.
    if found.iter().any(|((order, _), _)| order.is_some()) {
        found.retain(|((order, _), _)| order.is_some());
    }
    found.sort_by_key(|(order, _)| *order);
    Ok(found.into_iter().map(|(_, gpu)| gpu).collect())
}

/// The place of an OS device's driver in [`DRIVERS`], and its number there.
fn driver(device: Node) -> Option<(usize, u32)> {
    let name = device.attribute("name")?;
    let place = DRIVERS
        .iter()
        .position(|(prefix, _)| name.starts_with(prefix))?;
    let number = name
        .rsplit(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()?;
    info(device, "OpenCLDeviceType")
        .is_none_or(|kind| kind == "GPU")
        .then_some((place, number))
}

/// Most builds of lstopo have no GPU drivers, and then only `pci_type="0302 [10de:20b0] ..."` tells.
fn accelerator_vendor(device: Node) -> Option<Vendor> {
    let (class, ids) = device.attribute("pci_type")?.split_once(" [")?;
    match (class, ids.get(..4)?) {
        ("0300" | "0302", "10de") => Some(Vendor::Nvidia),
        ("0380" | "1200", "1002") => Some(Vendor::Amd),
        ("0380", "8086") => Some(Vendor::Intel),
        _ => None,
    }
}
