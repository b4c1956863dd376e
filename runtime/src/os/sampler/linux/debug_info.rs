//! Opens the debug information of a file.
//!
//! `addr2line` has a loader, but the decompressors that come with it do not build on Rust 1.85.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::fs::File;

use addr2line::gimli::{Dwarf, EndianSlice, NativeEndian, SectionId};
use memmap2::Mmap;
use object::{Object, ObjectSection};

pub type DebugInfo = addr2line::Context<EndianSlice<'static, NativeEndian>>;

/// Returns `None` if the debug information is compressed. The file stays mapped, and only the pages
/// that are read take memory.
pub fn open(file: &File) -> Option<DebugInfo> {
    // SAFETY: the file must not change while it is mapped. The running program already relies on
    // that, as the loader has mapped the file too.
    let bytes: &'static [u8] = Box::leak(Box::new(unsafe { Mmap::map(file) }.ok()?));
    let elf = object::File::parse(bytes).ok()?;
    let section = |id: SectionId| match elf
        .section_by_name(id.name())
        .map(|section| section.uncompressed_data())
    {
        None => Ok(EndianSlice::new(&[], NativeEndian)),
        Some(Ok(Cow::Borrowed(data))) => Ok(EndianSlice::new(data, NativeEndian)),
        Some(_) => Err(()),
    };
    DebugInfo::from_dwarf(Dwarf::load(section).ok()?).ok()
}
