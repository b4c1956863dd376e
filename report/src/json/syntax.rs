//! Writing JSON text. A profiled program cannot link serde_json: its impls would change what the
//! compiler can infer in the program's own code.

use std::{
    collections::BTreeMap,
    fmt::{self, Display, Write},
    time::Duration,
};

use crate::{
    order::each_pair,
    table::Value,
    units::{append_whole, nanoseconds},
};

pub(crate) trait ToJson {
    fn write(&self, json: &mut Json);
}

/// A document that is being written. It puts in the commas.
#[derive(Default)]
pub(crate) struct Json {
    text: String,
    /// The brackets that close the open arrays and objects.
    open: Vec<u8>,
    needs_comma: bool,
}

impl Json {
    /// Puts in the comma that is due, and returns the text to add to.
    #[inline(never)]
    fn next(&mut self, needs_comma: bool) -> &mut String {
        if std::mem::replace(&mut self.needs_comma, needs_comma) {
            self.text.push(',');
        }
        &mut self.text
    }

    #[inline(never)]
    fn raw(&mut self, text: &str, needs_comma: bool) -> &mut Self {
        *self.next(needs_comma) += text;
        self
    }

    #[inline(never)]
    fn open(&mut self, bracket: u8, closing: u8) -> &mut Self {
        self.open.push(closing);
        self.next(false).push(bracket.into());
        self
    }

    #[inline(never)]
    pub fn object(&mut self) -> &mut Self {
        self.open(b'{', b'}')
    }

    #[inline(never)]
    pub fn array(&mut self) -> &mut Self {
        self.open(b'[', b']')
    }

    /// Closes the innermost array or object.
    #[inline(never)]
    pub fn end(&mut self) -> &mut Self {
        if let Some(closing) = self.open.pop() {
            self.text.push(closing.into());
        }
        self.needs_comma = true;
        self
    }

    /// Puts what comes next on a line of its own.
    #[inline(never)]
    pub fn new_line(&mut self) -> &mut Self {
        self.raw("\n", false)
    }

    /// Starts a field whose name needs no escape.
    #[inline(never)]
    pub fn key(&mut self, name: &str) -> &mut Self {
        let text = self.next(false);
        text.push('"');
        *text += name;
        *text += "\":";
        self
    }

    /// Starts a field with any name.
    #[inline(never)]
    pub fn any_key(&mut self, name: &dyn Display) -> &mut Self {
        Shown(name).write(self);
        self.needs_comma = false;
        self.raw(":", false)
    }

    pub fn item(&mut self, value: &(impl ToJson + ?Sized)) -> &mut Self {
        value.write(self);
        self
    }

    #[inline(never)]
    pub fn field(&mut self, name: &str, value: &(impl ToJson + ?Sized)) -> &mut Self {
        self.key(name).item(value)
    }

    #[inline(never)]
    fn number(&mut self, number: fmt::Arguments) -> &mut Self {
        crate::units::append(self.next(true), number);
        self
    }

    /// Writes `count / 1000` exactly.
    pub fn thousandths(&mut self, count: u64) -> &mut Self {
        self.number(format_args!("{}.{:03}", count / 1000, count % 1000))
    }

    /// Adds a value that was written apart.
    pub fn embed(&mut self, value: &str) {
        self.raw(value, true);
    }

    /// Makes room for a large value at once, and for some more after it. Doubling as it goes would
    /// copy the text more often, and could take twice the memory.
    pub fn reserve(&mut self, bytes: usize) {
        if self.text.capacity() - self.text.len() < bytes {
            self.text.reserve_exact(bytes + self.text.len() / 8);
        }
    }

    /// The text, which ends in a newline.
    pub fn finish(self) -> String {
        self.text + "\n"
    }
}

/// A string, made of what a value prints.
pub(crate) struct Shown<'a>(pub &'a dyn Display);

impl ToJson for Shown<'_> {
    #[inline(never)]
    fn write(&self, json: &mut Json) {
        let _ = write!(Escaping(&mut json.raw("\"", true).text), "{}", self.0);
        json.text.push('"');
    }
}

impl ToJson for &str {
    #[inline(never)]
    fn write(&self, json: &mut Json) {
        let _ = Escaping(&mut json.raw("\"", true).text).write_str(self);
        json.text.push('"');
    }
}

/// Escapes what RFC 8259 says must be, and `<`, so that no text can end a page's script element.
struct Escaping<'a>(&'a mut String);

impl Write for Escaping<'_> {
    #[inline(never)]
    fn write_str(&mut self, mut text: &str) -> fmt::Result {
        while let Some(at) =
            text.bytes().position(|byte| matches!(byte, ..b' ' | b'"' | b'\\' | b'<'))
        {
            match text.as_bytes()[at] {
                byte @ (b'"' | b'\\') => append!(*self.0, "{}\\{}", &text[..at], char::from(byte)),
                byte => append!(*self.0, "{}\\u{byte:04x}", &text[..at]),
            }
            text = &text[at + 1..];
        }
        self.0.write_str(text)
    }
}

macro_rules! to_json {
    ($($type:ty => |$value:ident, $json:ident| $write:expr;)*) => {$(
        impl ToJson for $type {
            #[inline(never)]
            fn write(&self, $json: &mut Json) {
                let $value = self;
                $write;
            }
        }
    )*};
}

to_json! {
    () => |_nothing, json| json.raw("null", true);
    bool => |flag, json| json.raw(if *flag { "true" } else { "false" }, true);
    u64 => |number, json| u128::from(*number).write(json);
    usize => |number, json| (*number as u64).write(json);
    u128 => |number, json| append_whole(json.next(true), *number);
    i128 => |number, json| json.number(format_args!("{number}"));
    // `Debug` gives the shortest digits that read back the same, with an exponent where needed.
    f64 => |number, json| json.number(format_args!("{:?}", number.clamp(f64::MIN, f64::MAX)));
    Duration => |time, json| nanoseconds(*time).write(json);
    String => |text, json| text.as_str().write(json);
    // A histogram's bucket. These are most of a large file, so they are written in one go.
    (u64, u64) => |pair, json| {
        let text = json.next(true);
        text.push('[');
        append_whole(text, pair.0.into());
        text.push(',');
        append_whole(text, pair.1.into());
        text.push(']')
    };
    BTreeMap<String, String> => |map, json| {
        json.object();
        each_pair(map, &mut |name, value| _ = json.any_key(name).item(value));
        json.end()
    };
    Value<'_> => |value, json| match value {
        Value::Blank => ().write(json),
        Value::Whole(whole) => whole.write(json),
        Value::Real(real) => real.write(json),
        Value::Text(text) => text.write(json),
        Value::Flag(flag) => flag.write(json),
    };
}

impl<T: ToJson> ToJson for Option<T> {
    fn write(&self, json: &mut Json) {
        match self {
            Some(value) => value.write(json),
            None => ().write(json),
        }
    }
}

impl<T: ToJson> ToJson for &[T] {
    #[inline(never)]
    fn write(&self, json: &mut Json) {
        json.array();
        self.iter().for_each(|item| _ = json.item(item));
        json.end();
    }
}

impl<T: ToJson> ToJson for Vec<T> {
    fn write(&self, json: &mut Json) {
        self.as_slice().write(json);
    }
}
