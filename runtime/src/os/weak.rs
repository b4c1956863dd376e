//! Replaces a function of glibc with one of ours, unless the program or another library defines it
//! too.

/// Defines the weak symbol `$name`, which jumps to `$function`.
macro_rules! define {
    ($name:literal, $function:path) => {
        #[cfg(target_arch = "x86_64")]
        $crate::os::weak::define!($name, $function, "jmp {}");
        #[cfg(target_arch = "aarch64")]
        $crate::os::weak::define!($name, $function, "b {}");
    };
    ($name:literal, $function:path, $jump:literal) => {
        std::arch::global_asm!(
            // Link-time optimisation puts the assembly of all copies of this crate into one file,
            // which may define the symbol only once.
            concat!(".ifndef .Lphasetime_", $name),
            concat!(".pushsection .text.", $name, ", \"ax\", %progbits"),
            ".balign 4",
            concat!(".weak ", $name),
            concat!(".type ", $name, ", %function"),
            concat!(".Lphasetime_", $name, ":"),
            concat!($name, ":"),
            $jump,
            ".popsection",
            ".endif",
            sym $function,
        );
    };
}
pub(super) use define;

/// Refers to a function, so that our definition of it is linked. GNU ld leaves a definition in its
/// archive unless something has asked for it by then.
#[inline(always)]
pub fn ask_for(function: *const ()) {
    std::hint::black_box(function);
}
