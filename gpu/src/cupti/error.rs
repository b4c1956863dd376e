//! Why CUPTI could not be started.

use std::fmt;
use std::path::PathBuf;

use super::locate::VARIABLE;

/// Why [`start`](super::start) failed. Its text names the cause and the remedy.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// No copy of the library could be loaded.
    NotFound {
        /// What the system said of each file that was tried.
        tried: Vec<String>,
    },
    /// The library belongs to a version of CUDA whose records may be laid out differently.
    UnknownVersion {
        /// The library.
        path: PathBuf,
        /// Its `CUPTI_API_VERSION`.
        version: u32,
    },
    /// Another profiler or debugger holds CUPTI, which serves one at a time.
    InUse,
    /// CUPTI gave an error, as it does where there is no GPU.
    Refused {
        /// The library.
        path: PathBuf,
        /// The name of the error, such as `CUPTI_ERROR_NOT_INITIALIZED`.
        error: String,
    },
    /// This process was forked from one that had started CUPTI.
    Forked,
    /// The thread that collects the records could not be started.
    NoThread(std::io::ErrorKind),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFound { tried } => write!(
                f,
                "NVIDIA's library CUPTI was not found. It comes with the CUDA toolkit, and in the \
                 Python package nvidia-cuda-cupti. Set {VARIABLE} to its file or folder. ({})",
                tried.join("; ")
            ),
            Self::UnknownVersion { path, version } => write!(
                f,
                "{} is CUPTI version {version}, and only those of CUDA 12.0 to 13.5 can be read. \
                 Set {VARIABLE} to one of those.",
                path.display()
            ),
            Self::InUse => f.write_str(
                "another tool holds CUPTI, which serves one at a time. Run the program without \
                 Nsight, cuda-gdb, compute-sanitizer or another CUDA profiler.",
            ),
            Self::Refused { path, error } => write!(
                f,
                "{} gave {error}. It needs an NVIDIA GPU, and a driver for its version of CUDA or a \
                 later one; nvidia-smi shows both.",
                path.display()
            ),
            Self::Forked => f.write_str(
                "this process was forked from one that had started CUPTI. Start it after the fork \
                 only.",
            ),
            Self::NoThread(cause) => write!(f, "a thread for CUPTI could not be started: {cause}"),
        }
    }
}

/// The same text, since that is what `?` in `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
