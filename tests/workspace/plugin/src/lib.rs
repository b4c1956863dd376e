//! A shared library, or a WebAssembly module, with a recorder of its own.

/// Runs one step, and returns how many squares have been recorded so far.
#[unsafe(no_mangle)]
pub extern "C" fn run(count: u32) -> u32 {
    let step = phasetime::step();
    engine::load(count);
    step.finish();
    let profile = phasetime::snapshot();
    assert!(profile.to_string().contains("square") && profile.to_json().contains("square"));
    profile.section("square").calls as u32
}
