//! A program whose every allocation is a section, from before `main` to after the report.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;

use phasetime::{profile_sections, time, timed};

#[profile_sections]
enum Phase {
    Allocate,
    Work,
}

struct Timed;

// SAFETY: both calls go unchanged to `System`.
#[timed(Phase::Allocate)]
unsafe impl GlobalAlloc for Timed {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Timed = Timed;

fn main() {
    let work = || {
        time!(Phase::Work, (0..100).for_each(|number| drop(black_box(Box::new(number)))));
        black_box((phasetime::snapshot(), phasetime::intern("name")));
    };
    let threads = [(); 4].map(|()| std::thread::spawn(work));
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}
