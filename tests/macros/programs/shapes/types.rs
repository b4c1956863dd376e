//! Return types, inference and borrows.

pub mod nested_impl {
    #[::phasetime::timed(crate::Phase::Shape)]
    fn words(text: &str) -> Option<(usize, impl Iterator<Item = &str>)> {
        text.chars().next()?;
        Some((text.len(), text.split(' ')))
    }
    pub fn check() {
        assert!(words("").is_none());
        assert_eq!(words("a bc").map(|(n, w)| (n, w.count())), Some((4, 2)));
    }
}

pub mod never {
    #[::phasetime::timed(crate::Phase::Shape)]
    fn bail(code: u8) -> ! { std::panic::resume_unwind(Box::new(code)) }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn serve() -> ! { loop { crate::pause().await; } }
    pub fn check() {
        let thrown = std::panic::catch_unwind(|| bail(9)).unwrap_err();
        assert_eq!(thrown.downcast_ref(), Some(&9u8));
        assert!(crate::step(std::pin::pin!(serve())).is_pending());
    }
}

pub mod unsize_nested {
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn scaler(by: i32) -> Option<Box<dyn Fn(i32) -> i32>> {
        crate::pause().await;
        Some(Box::new(move |v| v * by))
    }
    pub fn check() { assert_eq!(crate::run(scaler(3)).unwrap()(5), 15); }
}

pub mod unsize_branches {
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn label(n: u8) -> Box<dyn std::fmt::Display> {
        if n == 0 { return Box::new("none"); }
        Box::new(n)
    }
    pub fn check() { assert_eq!(format!("{} {}", crate::run(label(0)), crate::run(label(4))), "none 4"); }
}

pub mod inference {
    #[::phasetime::timed(crate::Phase::Shape)]
    fn area(sides: &[u32]) -> u32 { sides.iter().product() }
    #[::phasetime::timed(crate::Phase::Shape)]
    fn pick<'a>(short: &'a [u8; 1], long: &'a [u8; 2], first: bool) -> &'a [u8] {
        if first { short } else { long }
    }
    pub fn check() {
        assert_eq!(area(&[3, 4]), 12);
        assert_eq!(pick(&[1], &[2, 3], false), [2, 3]);
    }
}

pub mod body_once {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn ticket() -> impl Fn() -> u32 {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let mine = NEXT.fetch_add(1, Relaxed);
        move || mine
    }
    pub fn check() { assert_eq!((crate::run(ticket())(), crate::run(ticket())()), (1, 2)); }
}

pub mod reborrow {
    struct Grid([u8; 4]);
    impl Grid {
        #[::phasetime::timed(crate::Phase::Shape)]
        fn cell(&mut self, at: usize) -> &mut u8 { &mut self.0[at] }
    }
    #[::phasetime::timed(crate::Phase::Shape)]
    fn push_peek(stack: &mut Vec<u8>) -> Result<std::slice::Iter<'_, u8>, u8> {
        stack.push(1);
        Ok(stack.iter())
    }
    pub fn check() {
        let mut grid = Grid([0; 4]);
        *grid.cell(2) = 8;
        assert_eq!(grid.0, [0, 0, 8, 0]);
        assert_eq!(push_peek(&mut vec![0]).unwrap().len(), 2);
    }
}

pub mod arg_borrows_local {
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn total(mut row: &[u32]) -> u32 {
        let fallback = vec![10; 3];
        if row.is_empty() { row = &fallback; }
        crate::pause().await;
        row.iter().sum()
    }
    pub fn check() { assert_eq!((crate::run(total(&[])), crate::run(total(&[1]))), (30, 1)); }
}

pub mod await_and_exit {
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn first_odd(items: &[u8]) -> Option<u8> {
        items.first()?;
        for &item in items {
            crate::pause().await;
            if item % 2 == 1 { return Some(item); }
        }
        None
    }
    pub fn check() { assert_eq!((crate::run(first_odd(&[2, 5])), crate::run(first_odd(&[]))), (Some(5), None)); }
}

pub mod return_types {
    use std::{convert::Infallible, error::Error, fmt::Debug};
    macro_rules! opaque { () => { impl Debug }; }
    macro_rules! boxed { () => { Box<dyn Debug> }; }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn from_macro() -> opaque!() { 1 }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn coerced_in_macro(one: bool) -> boxed!() { if one { Box::new(1) } else { Box::new('x') } }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn converted(text: &str) -> Result<u8, Box<dyn Error>> { Ok(text.parse()?) }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn closure() -> Box<dyn Fn(&str) -> usize> { Box::new(|text| text.len()) }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn uninhabited() -> Infallible { loop { crate::pause().await; } }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn unwritten() -> u8 { std::panic::resume_unwind(Box::new(())) }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn longest<'a, T>(a: &'a T, b: &'a str) -> &'a str where T: AsRef<str> + ?Sized {
        if a.as_ref().len() > b.len() { a.as_ref() } else { b }
    }
    struct Lanes<const N: usize>;
    #[::phasetime::timed(crate::Phase::Shape)]
    fn braces_in_signature() -> Lanes<{ 2 + 2 }> { Lanes }
    pub fn check() {
        use crate::run;
        assert_eq!(format!("{:?} {:?}", run(from_macro()), run(coerced_in_macro(false))), "1 'x'");
        assert_eq!((run(converted("7")).unwrap(), run(closure())("ab")), (7, 2));
        assert!(crate::step(std::pin::pin!(uninhabited())).is_pending());
        assert!(std::panic::catch_unwind(|| run(unwritten())).is_err());
        assert_eq!(run(longest("a", "bc")), "bc");
        let Lanes::<4> = braces_in_signature();
    }
}

pub mod qualifiers {
    #[::phasetime::timed(crate::Phase::Shape)]
    pub(crate) unsafe extern "C" fn read(from: *const u8) -> u8 { unsafe { *from } }
    #[::phasetime::timed(crate::Phase::Shape)]
    pub(in crate::types) async unsafe fn read_later(from: *const u8) -> u8 { unsafe { *from } }
    #[::phasetime::timed(crate::Phase::Shape)]
    #[inline(always)]
    fn r#match(value: impl Into<u8>) -> u8 { value.into() }
    pub fn check() { assert_eq!(unsafe { read(&1) + crate::run(read_later(&2)) } + r#match(true), 4); }
}
