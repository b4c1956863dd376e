//! Has its own panic handler, so it links only if nothing brings in `std`.
#![no_std]

#[unsafe(no_mangle)]
pub extern "C" fn run(count: u32) -> u32 {
    kernels::sum_of_squares(count)
}

#[panic_handler]
fn halt(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}
