//! Names an address of code, from the debug information or the symbols of its file.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::path::Path;

use addr2line::demangle_auto;
use object::{Object, ObjectSection, ObjectSymbol, ReadCache, SymbolKind};
use phasetime_report::model::Code;
use phasetime_report::order::sort_by_key;

use super::debug_info::{self, DebugInfo};
use super::images::{self, Image, Mappings, Source};
use super::unloaded;

/// The symbols of the program and its libraries. A file is opened when a sample first falls in it.
#[derive(Default)]
pub struct Symbols {
    loaded: Vec<(Image, Option<Tables>)>,
    /// The tables of the unloaded libraries, by their positions in `unloaded`.
    gone: Vec<Option<Tables>>,
}

impl Symbols {
    pub fn look_for_libraries(&mut self) {
        // A library that has been loaded again at the same place may be a new build.
        for gone in (self.gone.len()..unloaded::count()).map_while(unloaded::get) {
            self.loaded.retain(|(image, _)| *image != gone.image);
            self.gone.push(None);
        }
        // Nothing keeps an unloaded library's file from being written to, and so changing under us.
        for (position, tables) in self.gone.iter_mut().enumerate() {
            let source = || unloaded::get(position)?.source.as_ref()?.path_if_unchanged();
            tables.take_if(|_| source().is_none());
        }
        let loaded = images::loaded();
        self.loaded.retain(|(image, _)| loaded.contains(image));
        for image in loaded {
            if !self.loaded.iter().any(|(known, _)| *known == image) {
                self.loaded.push((image, None));
            }
        }
    }

    pub fn describe(&mut self, dated_address: usize) -> Code {
        let (address, gone) = unloaded::resolve(dated_address);
        let found = match gone {
            Some(position) => self.of_unloaded(position),
            None => self.of_loaded(address),
        };
        let Some((image, tables)) = found else {
            return Code { function: "(generated or unloaded code)".to_owned(), ..Code::default() };
        };
        let library = image.library.as_deref().and_then(Path::file_name);
        let library = library.map(|name| name.to_string_lossy().into_owned());
        let code = tables.describe(address.wrapping_sub(image.bias)).unwrap_or_else(|| {
            let place = library.as_deref().unwrap_or("the program");
            Code { function: format!("(unnamed code in {place})"), ..Code::default() }
        });
        Code { library, ..code }
    }

    fn of_loaded(&mut self, address: u64) -> Option<(&Image, &Tables)> {
        let (image, tables) =
            self.loaded.iter_mut().find(|(of, _)| of.extent.contains(&address))?;
        let open = || match image.library {
            // This name opens the running executable, even when a new build has taken its place.
            None => Tables::of(Path::new("/proc/self/exe")).unwrap_or_default(),
            Some(_) => Tables::of_library(Mappings::read().source_of(image).as_ref()),
        };
        let tables = tables.get_or_insert_with(open);
        Some((image, tables))
    }

    fn of_unloaded(&mut self, position: usize) -> Option<(&Image, &Tables)> {
        let (gone, tables) = (unloaded::get(position)?, self.gone.get_mut(position)?);
        Some((&gone.image, tables.get_or_insert_with(|| Tables::of_library(gone.source.as_ref()))))
    }

    /// Whether a sample has fallen in the executable, and that has no symbols.
    pub fn is_stripped(&self) -> bool {
        let executable = self.loaded.iter().find(|(image, _)| image.library.is_none());
        executable.and_then(|(_, tables)| tables.as_ref()).is_some_and(|of| of.is_stripped)
    }
}

/// Functions in order of address, with their names still mangled.
type Functions = Vec<(Range<u64>, String)>;
type Elf<'a> = object::File<'a, &'a ReadCache<File>>;

fn functions_in(file: &Elf) -> Functions {
    let mut functions = Vec::new();
    for symbol in file.symbols().chain(file.dynamic_symbols()) {
        if symbol.kind() == SymbolKind::Text && symbol.size() > 0 {
            let extent = symbol.address()..symbol.address().saturating_add(symbol.size());
            functions.extend(symbol.name().map(|name| (extent, name.to_owned())));
        }
    }
    // Of several names for one function, such as `malloc` and `__libc_malloc`, the shortest stays.
    sort_by_key(&mut functions, |(extent, name)| (extent.start, name.len()));
    functions.dedup_by_key(|(extent, _)| extent.start);
    functions
}

/// The functions in the separate debug file that a distribution's package has installed for this
/// one.
fn installed_functions(file: &Elf) -> Option<Functions> {
    let id: String = file.build_id().ok()??.iter().map(|byte| format!("{byte:02x}")).collect();
    let (folder, name) = id.split_at_checked(2)?;
    let path = format!("/usr/lib/debug/.build-id/{folder}/{name}.debug");
    Some(functions_in(&object::File::parse(&ReadCache::new(File::open(path).ok()?)).ok()?))
}

#[derive(Default)]
struct Tables {
    functions: Functions,
    debug: Option<DebugInfo>,
    is_stripped: bool,
}

/// A function that an address is in, and the line of it that is running.
struct Level<'a> {
    name: Cow<'a, str>,
    file: Option<&'a str>,
    line: Option<u32>,
}

impl Tables {
    /// The tables are empty if another file has replaced the library, since its names would be
    /// wrong.
    fn of_library(source: Option<&Source>) -> Self {
        source.and_then(Source::path_if_unchanged).and_then(Self::of).unwrap_or_default()
    }

    fn of(path: &Path) -> Option<Self> {
        let opened = File::open(path).ok()?;
        let bytes = ReadCache::new(opened.try_clone().ok()?);
        let file = object::File::parse(&bytes).ok()?;
        let installed = installed_functions(&file);
        let has_lines = file.section_by_name(".debug_line").is_some_and(|lines| lines.size() > 0);
        Some(Self {
            is_stripped: file.symbol_table().is_none() && installed.is_none(),
            functions: installed.unwrap_or_else(|| functions_in(&file)),
            debug: has_lines.then(|| debug_info::open(&opened)).flatten(),
        })
    }

    /// The symbol that holds the address. The nearest symbol is not enough: a stripped library
    /// keeps only those that it exports, so that one may be another function's.
    fn symbol(&self, address: u64) -> Option<&str> {
        let after = self.functions.partition_point(|(extent, _)| extent.start <= address);
        let (extent, name) = &self.functions[after.checked_sub(1)?];
        extent.contains(&address).then_some(name)
    }

    /// The functions that the address is in, innermost first. All but the last are inlined.
    fn levels(&self, address: u64) -> Vec<Level<'_>> {
        let mut levels = Vec::new();
        let mut frames =
            self.debug.as_ref().and_then(|debug| debug.find_frames(address).skip_all_loads().ok());
        while let Some(frame) = frames.as_mut().and_then(|frames| frames.next().ok()?) {
            let (file, line) = frame.location.map_or((None, None), |at| (at.file, at.line));
            let name = frame.function.map(|function| function.name.to_string_lossy());
            levels.push(Level { name: name.unwrap_or_default(), file, line });
        }
        levels
    }

    fn describe(&self, address: u64) -> Option<Code> {
        let mut levels = self.levels(address);
        let mut outermost =
            levels.pop().unwrap_or(Level { name: "".into(), file: None, line: None });
        outermost.name = self.symbol(address).map_or(outermost.name, Cow::from);
        let symbol = Some(demangled(&outermost.name)).filter(|name| !name.is_empty())?;
        let is_users = |level: &&Level| !level.name.is_empty() && !level.is_standard();
        let (level, function, inlined_into) = match levels.iter().find(is_users) {
            Some(inlined) => (inlined, inlined.full_name(), Some(symbol)),
            None => (&outermost, symbol, None),
        };
        let (file, line) = (level.file.map(from_package), level.line.map(u64::from));
        Some(Code { function, file, line, inlined_into, library: None })
    }
}

/// A closure or an async block counts as the function that it is written in.
fn demangled(name: &str) -> String {
    let name = demangle_auto(name.into(), None);
    let mut owner = &*name;
    while let Some((outer, last)) = owner.rsplit_once("::") {
        if !(last.trim_start_matches('{').starts_with("closure") && last.ends_with('}')) {
            break;
        }
        owner = outer;
    }
    owner.to_owned()
}

impl Level<'_> {
    /// Whether it is in the standard library of Rust, with its dependencies, or of C or C++.
    fn is_standard(&self) -> bool {
        const FOLDERS: [&str; 3] = ["/rustc/", "/rust/deps/", "/usr/include/"];
        match self.file {
            Some(file) => {
                FOLDERS.iter().any(|folder| file.starts_with(folder))
                    || file.contains("/lib/rustlib/src/rust/library/")
            }
            // The compiler gives no line to code that it has merged from several.
            None => {
                let name = demangled(&self.name);
                let name = name.trim_start_matches('<');
                ["core::", "alloc::", "std::"].iter().any(|library| name.starts_with(library))
            }
        }
    }

    /// Line tables alone give an inlined function only the last part of its path, such as `next`. Its
    /// file then keeps it apart from others of that name.
    fn full_name(&self) -> String {
        let name = demangled(&self.name);
        match self.file.filter(|file| name == self.name && file.ends_with(".rs")) {
            Some(file) => {
                // Each function numbers its closures from zero, so only the line tells two of them
                // apart.
                let line =
                    self.line.filter(|_| name.starts_with('{')).map(|line| format!(":{line}"));
                let bare = name.split('<').next().unwrap_or(&name);
                format!("{bare} in {}{}", from_package(file), line.unwrap_or_default())
            }
            None => name,
        }
    }
}

/// A file's path from its package's folder on. The rest is long, and may name a person.
fn from_package(file: &str) -> String {
    let mut parts = Vec::new();
    for part in file.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." { _ = parts.pop() } else { parts.push(part) }
    }
    let is_target_folder = |part: &&str| matches!(*part, "src" | "examples" | "benches" | "tests");
    let below_package = parts.iter().rposition(is_target_folder);
    parts[below_package.unwrap_or(parts.len().saturating_sub(1)).saturating_sub(1)..].join("/")
}
