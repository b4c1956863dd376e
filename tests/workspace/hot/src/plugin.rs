//! A shared library with a recorder of its own.

#[allow(dead_code)]
mod work;

#[phasetime::profile_sections]
enum Plugin {
    Call,
}

#[unsafe(no_mangle)]
extern "C" fn call() {
    phasetime::time!(Plugin::Call, work::for_ms(200, work::alpha));
}

/// Works without a section, since the recorder's thread-local destructor would keep the library
/// loaded.
#[unsafe(no_mangle)]
extern "C" fn call_unrecorded() {
    work::for_ms(200, work::alpha);
}
