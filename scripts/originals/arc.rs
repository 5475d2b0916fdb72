//! barrierbench's `field` workload on one thread, written with Rust's own Arc.
//!
//! Usage: arc. Prints a line for each pair of slices: the nanoseconds of an assignment, and of a
//! plain store.

use std::cell::UnsafeCell;
use std::sync::Arc;
use std::time::Instant;

const LANES: usize = 8;
const HOLDERS: usize = 224; // as in a working set of 16K
const DISTANCES: [usize; 2] = [10, 23]; // from a holder to its value, in each half of a pass
const PASSES_PER_SLICE: usize = 18; // about 8,192 stores
const SLICES: usize = 4000;

/// With its two counts it takes 32 bytes, as barrierbench's objects do.
#[derive(Default)]
#[repr(C)]
pub struct Node {
    counted: UnsafeCell<Option<Arc<Node>>>,
    plain: UnsafeCell<usize>,
}

/// The holder and the value. The value's type makes the compiler keep its null test.
type Store = (Arc<Node>, Option<Arc<Node>>);

#[inline(always)]
fn for_each_store(stream: &[[Store; LANES]], store: impl Fn(&Store)) {
    for step in stream {
        // Written out, since the compiler does not unroll a loop with atomics.
        store(&step[0]);
        store(&step[1]);
        store(&step[2]);
        store(&step[3]);
        store(&step[4]);
        store(&step[5]);
        store(&step[6]);
        store(&step[7]);
    }
}

#[no_mangle]
#[inline(never)]
pub fn assign_arcs(stream: &[[Store; LANES]]) {
    // Safe, as there is one thread and no reference into the cell.
    for_each_store(
        stream,
        #[inline(always)]
        |(holder, value)| unsafe { *holder.counted.get() = value.clone() },
    );
}

#[inline(never)]
fn store_plainly(stream: &[[Store; LANES]]) {
    for_each_store(stream, |(holder, value)| unsafe {
        let word = value as *const Option<Arc<Node>> as *const usize;
        holder.plain.get().write_volatile(*word)
    });
}

fn nanoseconds_per_store(kernel: fn(&[[Store; LANES]]), stream: &[[Store; LANES]]) -> f64 {
    let start = Instant::now();
    for _ in 0..PASSES_PER_SLICE {
        kernel(stream);
    }
    start.elapsed().as_nanos() as f64 / (PASSES_PER_SLICE * stream.len() * LANES) as f64
}

fn main() {
    let nodes: Vec<Arc<Node>> = (0..HOLDERS).map(|_| Arc::default()).collect();
    let half = HOLDERS / 2;
    let store_at = |position: usize| -> Store {
        let index = position % HOLDERS;
        let other_half = if index < half { half } else { 0 };
        let value = other_half + (index + DISTANCES[position / HOLDERS]) % half;
        (nodes[index].clone(), Some(nodes[value].clone()))
    };
    let stream: Vec<[Store; LANES]> = (0..DISTANCES.len() * HOLDERS / LANES)
        .map(|step| std::array::from_fn(|lane| store_at(step * LANES + lane)))
        .collect();
    let kernels: [fn(&[[Store; LANES]]); 2] = [assign_arcs, store_plainly];
    let times: Vec<[f64; 2]> = (0..SLICES)
        .map(|_| kernels.map(|kernel| nanoseconds_per_store(kernel, &stream)))
        .collect();
    for [whole, plain] in times {
        println!("{whole} {plain}");
    }
}
