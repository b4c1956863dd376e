//! Futures: their size, depth and auto traits, and functions that return them.

pub mod eager_prefix {
    use crate::{note, notes};
    use std::{future::Future, pin::Pin};
    #[::phasetime::timed(crate::Phase::Shape)]
    fn boxed(n: u8) -> Pin<Box<dyn Future<Output = u8> + Send>> {
        note("eager");
        if n == 0 { return Box::pin(std::future::ready(0)); }
        let twice = n * 2;
        Box::pin(async move { note("lazy"); twice })
    }
    #[::phasetime::timed(crate::Phase::Shape)]
    fn opaque(n: u8) -> impl Future<Output = u8> + Unpin {
        note("eager");
        std::future::ready(n)
    }
    pub fn check() {
        let (a, b) = (boxed(4), opaque(1));
        assert_eq!(notes(), ["eager", "eager"]);
        assert_eq!((crate::run(a), crate::run(b), crate::run(boxed(0))), (8, 1, 0));
        assert_eq!(notes(), ["lazy", "eager"]);
    }
}

/// What an async-trait style macro hands on.
pub mod boxed_trait_method {
    use std::{future::Future, pin::Pin};
    trait Store { fn size<'a>(&'a self) -> Pin<Box<dyn Future<Output = usize> + Send + 'a>>; }
    impl Store for String {
        #[::phasetime::timed(crate::Phase::Shape)]
        fn size<'a>(&'a self) -> Pin<Box<dyn Future<Output = usize> + Send + 'a>> {
            Box::pin(async move { crate::pause().await; self.len() })
        }
    }
    pub fn check() { assert_eq!(crate::run((&String::from("abc") as &dyn Store).size()), 3); }
}

pub mod future_size {
    use std::hint::black_box;
    const SLACK: usize = 256; // For each timed level, beside one more copy of by-value arguments.
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn leaf() -> u8 { let page = [1u8; 4096]; crate::pause().await; black_box(&page)[9] }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn middle() -> u8 { leaf().await }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn top() -> u8 { middle().await }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn by_value(page: [u8; 4096]) -> u8 { crate::pause().await; black_box(&page)[9] }
    async fn by_value_twin(page: [u8; 4096]) -> u8 { crate::pause().await; black_box(&page)[9] }
    pub fn check() {
        assert!(size_of_val(&top()) <= 4096 + 3 * SLACK, "nested: {}", size_of_val(&top()));
        let (timed, twin) = (size_of_val(&by_value([0; 4096])), size_of_val(&by_value_twin([0; 4096])));
        assert!(timed <= twin + 4096 + SLACK, "by value: {} against {}", timed, twin);
        assert_eq!(crate::run(top()), 1);
    }
}

/// Timed futures must still nest deeply. At the default recursion limit on Rust 1.95, plain futures
/// nest 32 deep, and those with an inner async block 14.
pub mod future_depth {
    macro_rules! chain {
        ($last:ident) => { async fn $last() -> u32 { 0 } };
        ($this:ident $next:ident $($rest:ident)*) => {
            #[::phasetime::timed(crate::Phase::Shape)]
            async fn $this() -> u32 { $next().await + 1 }
            chain!($next $($rest)*);
        };
    }
    chain!(a b c d e f g h i j k l m);
    fn sendable<T: Send>(value: T) -> T { value }
    pub fn check() { assert_eq!(crate::run(sendable(a())), 12); }
}

pub mod send {
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn hop(n: u8) -> u8 { crate::pause().await; n + 1 }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn local_only() -> u8 { let shared = std::rc::Rc::new(2); crate::pause().await; *shared }
    fn both<T: Send + Sync>(value: T) -> T { value }
    pub fn check() {
        let mut future = Box::pin(both(hop(1)));
        assert!(crate::step(future.as_mut()).is_pending());
        assert_eq!(std::thread::spawn(move || crate::run(future)).join().unwrap(), 2);
        assert_eq!(crate::run(local_only()), 2);
    }
}

pub mod auto_traits {
    use std::future::Future;
    use std::panic::{RefUnwindSafe, UnwindSafe};
    #[::phasetime::timed(crate::Phase::Shape, key = "name")]
    async fn declared() -> std::rc::Rc<u8> { crate::pause().await; std::rc::Rc::new(1) }
    #[::phasetime::timed(crate::Phase::Shape, key = "name")]
    fn returned(n: u8) -> impl Future<Output = u8> { let next = n + 1; async move { next } }
    fn all<T: Send + Sync + UnwindSafe + RefUnwindSafe + 'static>(value: T) -> T { value }
    pub fn check() { assert_eq!(*crate::run(all(declared())) + crate::run(all(returned(1))), 3); }
}

pub mod returned_futures {
    use std::{future::Future, pin::Pin};
    type Boxed<T> = Pin<Box<dyn Future<Output = T> + Send>>;
    struct Client(u8);
    impl Client {
        /// The future must not come to borrow `self`.
        #[phasetime::timed(crate::Phase::Shape, key = self.0)]
        fn detached(&self) -> Boxed<u8> { ::std::boxed::Box::pin(async { 1 },) }
    }
    #[::phasetime::timed(crate::Phase::Shape)]
    fn bare(text: String) -> impl Future<Output = Result<u8, std::num::ParseIntError>> + Send {
        let text = text.trim().to_owned();
        async move { Ok(text.parse::<u8>()? + 1) }
    }
    #[::phasetime::timed(crate::Phase::Shape)]
    fn recursive(n: u8) -> Boxed<u8> {
        Box::pin(async move { if n == 0 { 0 } else { recursive(n - 1).await + 1 } })
    }
    /// This one returns a closure, which is called twice.
    #[::phasetime::timed(crate::Phase::Shape)]
    fn handler() -> impl Fn(u8) -> Boxed<u8> { |n| Box::pin(async move { n }) }
    pub fn check() {
        let (detached, handler) = (Client(1).detached(), handler());
        assert_eq!(crate::run(detached) + crate::run(handler(2)) + crate::run(handler(3)), 6);
        assert_eq!((crate::run(bare(" 4".into())), crate::run(recursive(3))), (Ok(5), 3));
    }
}
