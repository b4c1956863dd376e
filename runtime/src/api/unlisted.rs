//! Sections that no enum lists: literal labels, and those named after functions.
//!
//! Each use declares its section in a `static` of its own, so it costs what a variant does. With
//! profiling off it is only the text.

#[cfg(feature = "on-demand")]
use {
    crate::{recorder::throttle, store::stack::Frame},
    core::sync::atomic::Ordering::Relaxed,
    phasetime_report::{AsSection, Declaration, OfLabel},
};

#[cfg(feature = "on-demand")]
macro_rules! declared_section {
    ($name:ident, is_function: $is_function:literal) => {
        #[doc(hidden)]
        pub struct $name(pub &'static Declaration);

        #[diagnostic::do_not_recommend]
        impl AsSection for $name {
            const IS_FUNCTION: bool = $is_function;

            #[inline(always)]
            fn declared(&self, _: OfLabel) -> &'static Declaration {
                self.0
            }
        }
    };
}
#[cfg(feature = "on-demand")]
declared_section!(LabelSection, is_function: false);
#[cfg(feature = "on-demand")]
declared_section!(FunctionSection, is_function: true);

#[cfg(feature = "on-demand")]
impl FunctionSection {
    /// Starts a call that has no options.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn enter(&self) -> FunctionCall {
        let is_recorded = self.0.state.load(Relaxed) != 0;
        FunctionCall(if is_recorded { throttle::enter_unkeyed(self.0) } else { None })
    }
}

/// A guard that takes only one word. The smaller a function's annotation is, the likelier the
/// function is still inlined.
#[cfg(feature = "on-demand")]
#[doc(hidden)]
pub struct FunctionCall(Option<&'static Frame>);

#[cfg(feature = "on-demand")]
impl Drop for FunctionCall {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        if let Some(frame) = self.0 {
            throttle::exit(frame);
        }
    }
}

#[cfg(feature = "on-demand")]
#[doc(hidden)]
#[macro_export]
macro_rules! __label {
    ($label:expr) => {{
        static __PHASETIME_LABEL: $crate::__private::Declaration =
            $crate::__private::Declaration::of_label($label);
        $crate::__register!(|| ::core::slice::from_ref(&__PHASETIME_LABEL), false);
        $crate::__private::LabelSection(&__PHASETIME_LABEL)
    }};
}

/// Declares the section of a function. A macro cannot see the type that a method belongs to, so
/// this gets it from the compiler's name for an item inside the method.
#[cfg(feature = "on-demand")]
#[doc(hidden)]
#[macro_export]
macro_rules! __function {
    ($name:expr, $line:expr) => {{
        use ::core::line as __phasetime_line;
        fn __phasetime_item() -> &'static ::core::primitive::str {
            ::core::any::type_name_of_val(&__phasetime_item)
        }
        static __PHASETIME_FACTS: $crate::__private::FunctionFacts =
            $crate::__private::FunctionFacts::new(__phasetime_item);
        static __PHASETIME_FUNCTION: $crate::__private::Declaration =
            $crate::__private::Declaration::of_function(
                ::core::module_path!(),
                $name,
                ::core::concat!(::core::file!(), ":", $line),
                &__PHASETIME_FACTS,
            );
        $crate::__register!(|| ::core::slice::from_ref(&__PHASETIME_FUNCTION), false);
        $crate::__private::FunctionSection(&__PHASETIME_FUNCTION)
    }};
}

#[cfg(not(feature = "on-demand"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __label {
    ($label:expr) => {
        $label
    };
}

#[cfg(not(feature = "on-demand"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __function {
    ($name:expr, $line:expr) => {
        $name
    };
}
