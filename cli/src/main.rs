//! The `phasetime` command.

fn main() {}
