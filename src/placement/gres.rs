//! GPUs and the GRES that are only counted.

use smallvec::SmallVec;

use super::sockets::count_by_socket;
use crate::base::Bits;
use crate::config::NodeKind;
use crate::request::GresRequest;

/// A count for each entry of `NodeKind::gres`.
pub type GresCounts = SmallVec<[u64; 2]>;

/// What the requests for GRES other than GPUs take from `free`, if it is enough.
pub fn take_counted(kind: &NodeKind, free: &[u64], requests: &[GresRequest]) -> Option<GresCounts> {
    let mut taken = GresCounts::from_elem(0, free.len());
    for request in requests.iter().filter(|request| !request.is_gpu()) {
        let mut missing = request.count;
        for ((gres, free), taken) in kind.gres.iter().zip(free).zip(&mut taken) {
            if gres.name == request.name && (request.model.is_none() || request.model == gres.model)
            {
                let more = missing.min(free - *taken);
                missing -= more;
                *taken += more;
            }
        }
        if missing > 0 {
            return None;
        }
    }
    Some(taken)
}

/// The socket that a GPU counts towards, or `None` if it is as near to every socket.
pub fn socket_of_gpu(kind: &NodeKind, gpu: u32) -> Option<usize> {
    let counts = count_by_socket(kind, kind.gpus[gpu as usize].cores.as_ref()?);
    if !counts.contains(&0) {
        return None;
    }
    counts.iter().position(|&cores| cores > 0)
}

/// Those of `gpus` that are of the types asked for. Of several types, only as many of each as are asked for.
pub fn gpus_of_models(kind: &NodeKind, gpus: &Bits, models: &[(String, u32)]) -> Bits {
    let of_model = |(model, count): &(String, u32)| {
        let matches = |gpu: &u32| kind.gpus[*gpu as usize].model.as_ref() == Some(model);
        let most = if models.len() > 1 {
            *count as usize
        } else {
            usize::MAX
        };
        gpus.iter().filter(matches).take(most).collect::<Vec<_>>()
    };
    if models.is_empty() {
        gpus.clone()
    } else {
        models.iter().flat_map(of_model).collect()
    }
}
