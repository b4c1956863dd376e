//! Where CUPTI may be installed.

use std::env;
use std::path::{Path, PathBuf};

pub const VARIABLE: &str = "PHASETIME_CUPTI";

/// The names that the system's loader may know. On Windows each release has a name of its own.
const SHARED_NAMES: &[&str] =
    if cfg!(windows) { &[] } else { &["libcupti.so.13", "libcupti.so.12", "libcupti.so"] };
const TOOLKIT_VARIABLES: [&str; 4] = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"];
const USUAL_TOOLKITS: [&str; 2] = ["/usr/local/cuda", "/opt/cuda"];
const FOLDERS_IN_A_TOOLKIT: [&str; 4] = ["", "extras/CUPTI/lib64", "lib64", "lib"];

/// The files to try, in order. What the user has named is tried alone.
pub fn candidates() -> Vec<PathBuf> {
    if let Some(named) = path_in(VARIABLE) {
        let inside = libraries_in(&named);
        return if inside.is_empty() { vec![named] } else { inside };
    }
    let toolkits = TOOLKIT_VARIABLES.into_iter().filter_map(path_in);
    let toolkits = toolkits.chain(USUAL_TOOLKITS.map(PathBuf::from));
    let installed = toolkits.flat_map(|toolkit| libraries_in(&toolkit));
    SHARED_NAMES.iter().map(PathBuf::from).chain(installed).collect()
}

fn path_in(variable: &str) -> Option<PathBuf> {
    let value = env::var_os(variable)?;
    let path = value
        .to_str()
        .map_or(Path::new(&value), |text| Path::new(text.trim().trim_matches(['"', '\''])));
    // The loader would search its own folders for a bare name. This fails for an empty one.
    std::path::absolute(path).ok()
}

/// The copies of CUPTI in a toolkit or a folder of libraries, with the newest of each folder first.
fn libraries_in(toolkit: &Path) -> Vec<PathBuf> {
    let is_cupti = |name: &str| {
        name.starts_with("libcupti.so") || name.starts_with("cupti64_") && name.ends_with(".dll")
    };
    let mut libraries = Vec::new();
    for folder in FOLDERS_IN_A_TOOLKIT {
        let entries = toolkit.join(folder).read_dir().into_iter().flatten().flatten();
        let found = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_cupti));
        let first = libraries.len();
        libraries.extend(found.map(|entry| entry.path()));
        libraries[first..].sort_by(|a, b| b.cmp(a));
    }
    libraries
}
