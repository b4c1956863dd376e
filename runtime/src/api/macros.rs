//! The attributes and macros, as users see them. `phasetime-macros` implements them.

/// Declares an enum of sections, which are the names that pieces of a program are timed under.
///
/// ```
/// use phasetime::profile_sections;
///
/// #[profile_sections]
/// pub enum Phase {
///     /// Doc comments become descriptions in reports.
///     LoadWeights,
///     #[section(label = "attn.qkv", category = "gemm")]
///     Qkv,
///     #[section(gate = "deep")]
///     StateCopy,
///     #[section(sampled)]
///     Dot,
/// }
///
/// const CALLS: [u64; Phase::COUNT] = [0; Phase::COUNT];
/// assert_eq!(Phase::LABELS, ["load_weights", "attn.qkv", "state_copy", "dot"]);
/// assert_eq!(Phase::Qkv.index(), 1);
/// assert!(matches!(Phase::from_label("dot"), Some(Phase::Dot)));
/// ```
///
/// Variants have no fields. The enum needs no derive, not even `Copy`, and gains the
/// [`Section`](crate::Section) trait and these items, all usable in `const`: `COUNT`, `ALL`,
/// `LABELS`, `index`, `label`, `from_index` and `from_label`. Indices are dense and in declaration
/// order, whatever the discriminants and `#[cfg]`s.
///
/// | On the enum | Meaning |
/// |---|---|
/// | `enabled = CONST_BOOL` | When false, none of these sections is ever recorded. |
/// | `crate = path` | Where to find this crate, if it is renamed or re-exported. |
///
/// | In `#[section(..)]` | Meaning |
/// |---|---|
/// | `label = ".."` | The name in reports and filters. By default the variant's, in snake case. |
/// | `category = ".."` | Groups sections in reports. `"idle"` marks a pause that you intend, which is then never named as a cause. |
/// | `gate = ".."` | Leaves the section out unless `PHASETIME` names this group, as in `on,@deep`. |
/// | `sampled` | Counts every call, but times only some. Use it for a tiny, very hot section that has no children. |
///
pub use phasetime_macros::profile_sections;

/// Declares an enum of counters: events that [`count!`](crate::count) adds up.
///
/// ```
/// use phasetime::{count, profile_counters};
///
/// #[profile_counters]
/// pub enum Event {
///     CacheMiss,
///     #[counter(label = "h2d", unit = "bytes")]
///     Uploaded,
/// }
///
/// count!(Event::Uploaded, 4096);
/// assert_eq!(Event::LABELS, ["cache_miss", "h2d"]);
/// ```
///
/// The enum gains the [`Counter`](crate::Counter) trait. Its generated items and its options
/// `enabled` and `crate` are those of [`macro@profile_sections`].
///
/// | In `#[counter(..)]` | Meaning |
/// |---|---|
/// | `label = ".."` | The name in reports. By default the variant's, in snake case. |
/// | `unit = ".."` | What is counted, such as `"bytes"`. |
///
pub use phasetime_macros::profile_counters;

/// Times a function, or every function in an impl block, a trait or a module with braces.
///
/// ```
/// use phasetime::timed;
/// # #[phasetime::profile_sections]
/// # enum Phase { Load, Layer, Fetch, Cache }
/// # struct Cache(Vec<u8>);
///
/// #[timed(Phase::Load)]
/// fn load() {}
///
/// #[timed(Phase::Layer, key = index, items = tokens.len() as u64)]
/// fn layer(index: usize, tokens: &[u32]) {}
///
/// #[timed(Phase::Fetch)]
/// async fn fetch(url: String) {}
///
/// #[timed(Phase::Cache)] // Each method's name is its key.
/// impl Cache {
///     fn evict(&mut self) {}
///     #[timed(skip)]
///     fn len(&self) -> usize { self.0.len() }
/// }
/// ```
///
/// The first argument is any expression of a [`macro@profile_sections`] enum, or a label in quotes.
/// Without one, the section is named after the function. Such a section stops being recorded after
/// 30,000 calls with a mean under 500 ns and a mean self time under 50 ns (100 ns in a debug build).
/// Its time then counts as its caller's, and the report lists it as throttled.
///
/// # Options
///
/// | Option | Meaning |
/// |---|---|
/// | `key = ..` | Tells calls of one section apart: see [`IntoKey`](crate::IntoKey). |
/// | `flops = ..`, `bytes = ..`, `items = ..` | The work of one call, as `u64`. |
/// | `crate = path` | Where to find this crate, if it is renamed or re-exported. |
///
/// Options may use the function's arguments. They are checked in every build, and evaluated only
/// while the section is recorded, so they should have no side effects.
///
/// # Async functions
///
/// One future is one call. Time inside its polls is its `total`, and the rest is `waiting`. Options
/// are evaluated at the first poll. The same holds under `#[async_trait]`, in either order.
///
/// A plain function that ends in `async { .. }`, `Box::pin(async { .. })` or
/// `async { .. }.boxed()` has that future timed, and not the statements before it. Its options are
/// evaluated when it is called. The same holds for any future in a `Pin<Box<dyn Future>>`.
///
/// # Iterators and streams
///
/// Where a function returns `impl Iterator`, `impl Stream` or a box of either, its body is one call
/// and each item is another, as with [`timed_items`](crate::TimedExt::timed_items).
///
/// # Impl blocks, traits and modules
///
/// Each function that has a body and is not `const` is timed. If a section is given, the function's
/// name is the key. One with a `#[timed]` of its own follows that alone, and `#[timed(skip)]` leaves
/// it out. Beside mockall's `#[automock]`, the block needs a `#[timed]` or `#[timed(skip)]` above that.
///
/// # This build
///
pub use crate::api::expansion::timed;

/// Times the rest of the enclosing block.
///
/// ```
/// # use phasetime::scope;
/// # #[phasetime::profile_sections]
/// # enum Phase { StateCopy }
/// fn copy_state(from: &[u8], to: &mut [u8]) {
///     scope!(Phase::StateCopy, bytes = from.len() as u64);
///     to.copy_from_slice(from);
/// }
/// ```
///
/// It takes the options `key`, `flops`, `bytes` and `items` of [`macro@timed`].
///
/// Do not `.await` in the rest of the block: other tasks' time would be charged to the section, and
/// the future is not `Send`. Use [`macro@timed`] or [`TimedExt`](crate::TimedExt) there.
#[macro_export]
macro_rules! scope {
    ($($arguments:tt)*) => { $crate::__private::call! { $crate, scope, $($arguments)* } };
}

/// Times one expression or block, and gives its value.
///
/// ```
/// # use phasetime::time;
/// # #[phasetime::profile_sections]
/// # enum Phase { Parse, Gemm }
/// # fn matmul() -> f32 { 0.0 }
/// # let (m, n, k) = (2_u64, 3, 4);
/// let port: u16 = time!(Phase::Parse, "8080".parse()?);
/// let y = time!(Phase::Gemm, key = [m, n, k], flops = 2 * m * n * k, matmul());
/// # Ok::<(), std::num::ParseIntError>(())
/// ```
///
/// It takes the options `key`, `flops`, `bytes` and `items` of [`macro@timed`]. The last argument
/// is always the body. That runs in every build and is no closure: `?`, `return`, `break` and
/// `continue` work in it. An `.await` in it is an error; use [`TimedExt`](crate::TimedExt).
#[macro_export]
macro_rules! time {
    ($($arguments:tt)*) => { $crate::__private::call!($crate, time, $($arguments)*) };
}

/// Starts a call of a section, and gives the [`Guard`](crate::Guard) that ends it.
///
/// ```
/// # use phasetime::enter;
/// # #[phasetime::profile_sections]
/// # enum Phase { Decode }
/// # fn decode() -> Vec<u32> { vec![1, 2] }
/// let mut phase = enter!(Phase::Decode);
/// let tokens = decode();
/// phase.add_items(tokens.len() as u64);
/// phase.finish();
/// ```
///
/// It takes the options `key`, `flops`, `bytes` and `items` of [`macro@timed`]. End the guard
/// before any `.await`.
#[macro_export]
macro_rules! enter {
    ($($arguments:tt)*) => { $crate::__private::call!($crate, enter, $($arguments)*) };
}

/// Ends a guard's call and starts a call of the next section, with one reading of the clock.
///
/// ```
/// # use phasetime::{enter, switch};
/// # #[phasetime::profile_sections]
/// # enum Phase { Embed, Layer, Loss }
/// let mut phase = enter!(Phase::Embed);
/// for layer in 0..12 {
///     switch!(phase, Phase::Layer, key = layer);
/// }
/// switch!(phase, Phase::Loss);
/// ```
///
/// The guard comes from [`enter!`](crate::enter); write `*guard` for a `&mut Guard`. It takes the
/// options `key`, `flops`, `bytes` and `items` of [`macro@timed`].
#[macro_export]
macro_rules! switch {
    ($($arguments:tt)*) => { $crate::__private::call!($crate, switch, $($arguments)*) };
}

/// Records a [`Duration`](core::time::Duration) that was measured elsewhere.
///
/// ```
/// # use phasetime::{Stopwatch, record};
/// # #[phasetime::profile_sections]
/// # enum Phase { Queue, Kernel }
/// let watch = Stopwatch::start();
/// record!(Phase::Queue, watch.elapsed());
///
/// let summed = std::time::Duration::from_millis(96);
/// record!(Phase::Kernel, key = "softmax", calls = 48, summed);
/// ```
///
/// The time is *external*: it sits under the current section, and takes nothing from that
/// section's self time. The duration is evaluated only while the section is recorded.
///
/// It takes the options `key`, `flops`, `bytes` and `items` of [`macro@timed`]. With `calls = n`
/// the duration is the sum of `n` calls, which have no percentiles.
#[macro_export]
macro_rules! record {
    ($($arguments:tt)*) => { $crate::__private::call!($crate, record, $($arguments)*) };
}

/// Names work that was handed to a device, and gives the [`Launch`](crate::Launch) by which its
/// interval is recorded once the device reports it.
///
/// ```
/// # use phasetime::launch;
/// # #[phasetime::profile_sections]
/// # enum Kernel { Gemm }
/// # let (m, n, k) = (2_u64, 3, 4);
/// let mut pending = Vec::new();
/// pending.push(launch!(Kernel::Gemm, key = [m, n, k], flops = 2 * m * n * k));
/// ```
///
/// The work belongs under the section that is current here, however late its interval arrives. It
/// takes the options `key`, `flops`, `bytes` and `items` of [`macro@timed`].
#[macro_export]
macro_rules! launch {
    ($($arguments:tt)*) => { $crate::__private::call!($crate, launch, $($arguments)*) };
}

/// Adds one, or a `u64` amount, to a counter of a [`macro@profile_counters`] enum.
///
/// ```
/// # use phasetime::count;
/// # #[phasetime::profile_counters]
/// # enum Event { CacheMiss, Uploaded }
/// # let buffer = [0_u8; 64];
/// count!(Event::CacheMiss);
/// count!(Event::Uploaded, buffer.len() as u64);
/// ```
///
/// The count belongs to the current section, so it can be read by section and by step as well as in
/// total. The amount is evaluated only while the counter is recorded.
#[macro_export]
macro_rules! count {
    ($($arguments:tt)*) => { $crate::__private::call!($crate, count, $($arguments)*) };
}
