//! Red zones and the quarantine must not show in what the program is answered.

use pitfalls::evidence::{Address, CudaError, Direction, Memory, Op};

use crate::rig::{Outcome, Rig};

fn free(rig: &mut Rig, address: u64) -> Outcome {
    rig.call(Op::Free { address: Address(address), host: false, stream: None })
}

fn last_error(rig: &mut Rig) -> Option<CudaError> {
    rig.call(Op::LastError { clear: true }).err()
}

#[test]
fn neighbours_lie_apart_and_a_copy_into_the_gap_is_refused() {
    let mut rig = Rig::simulated(0);
    let (first, second, word) = (rig.device(512), rig.device(512), 0u32);
    assert!(second >= first + 512 + 4096);
    for start in [first + 510, first + 512, first + 4000] {
        assert_eq!(rig.copy(start, &raw const word as u64, 4, Direction::HostToDevice), Err(CudaError::INVALID_VALUE));
        assert_eq!(last_error(&mut rig), Some(CudaError::INVALID_VALUE));
    }
}

#[test]
fn a_freed_address_is_held_back_for_a_while() {
    let mut rig = Rig::simulated(0);
    let first = rig.device(64);
    free(&mut rig, first).unwrap();
    assert_eq!(free(&mut rig, first), Err(CudaError::INVALID_VALUE));
    let comes_back = (0..2000).position(|_| {
        let next = rig.device(64);
        free(&mut rig, next).unwrap();
        next == first
    });
    assert_eq!(comes_back, Some(1024));
}

#[test]
fn all_of_memory_can_still_be_had() {
    const PAGE: u64 = 2 << 20;
    let mut rig = Rig::simulated(0);
    let sizes = (1..).map(|pages| (16 << 30) - pages * PAGE);
    let (size, all) = sizes.take(8).find_map(|size| Some((size, rig.allocate(Memory::Device, size).ok()?))).unwrap();
    assert_eq!(rig.allocate(Memory::Device, PAGE), Err(CudaError::MEMORY_ALLOCATION));
    assert_eq!(last_error(&mut rig), Some(CudaError::MEMORY_ALLOCATION));
    free(&mut rig, all).unwrap();

    let held_back = rig.device(100 << 20);
    free(&mut rig, held_back).unwrap();
    assert!(rig.allocate(Memory::Device, size).is_ok());
    assert_eq!(last_error(&mut rig), None);
}
