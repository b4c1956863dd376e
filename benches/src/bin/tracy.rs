//! The cost of a call under Tracy, with no viewer attached.

use phasetime_benches::{measure, tiny};

#[inline(never)]
fn with_tracy(x: u64) -> u64 {
    let _zone = tracy_client::span!("leaf");
    tiny(x)
}

fn main() {
    let _client = tracy_client::Client::start();
    measure(with_tracy);
}
