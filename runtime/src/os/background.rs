//! The profiler's one background thread, which the session uses as its reporter.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering::SeqCst};
use std::thread::Thread;
use std::time::{Duration, Instant};
use std::{io, ptr};

use super::thread::OsThread;

/// The id of the process that started the thread. A forked child inherits this, but not the thread.
static OWNER: AtomicU32 = AtomicU32::new(0);
static SLEEPER: AtomicPtr<(Thread, OsThread)> = AtomicPtr::new(ptr::null_mut());

pub fn is_running() -> bool {
    let owner = OWNER.load(SeqCst);
    owner != 0 && owner == std::process::id()
}

fn sleeper() -> Option<&'static (Thread, OsThread)> {
    // SAFETY: the pointer is null, or to a leaked value that is never changed.
    unsafe { SLEEPER.load(SeqCst).as_ref() }
}

/// Ends the thread's `park`. A signal handler may call it: `unpark` is an atomic swap and a system call.
pub fn wake() {
    if let Some((thread, _)) = sleeper() {
        thread.unpark();
    }
}

/// The thread's CPU time, where the platform tells.
#[cfg(unix)]
pub fn cpu_ns() -> Option<u64> {
    sleeper()?.1.cpu_ns()
}

/// Waits until `flag` is set or `limit` has passed, and takes no lock.
pub fn wait_for(flag: &AtomicBool, limit: Duration) {
    let start = Instant::now();
    while !flag.load(SeqCst) && start.elapsed() < limit {
        std::thread::sleep(Duration::from_millis(1));
    }
}

static HAS_LOST_FIRST_THREAD: AtomicBool = AtomicBool::new(false);

/// Arranges to learn if the process's first thread exits by itself. Call it on that thread, at load
/// and after a fork. It allocates nothing.
pub fn watch_first_thread() {
    HAS_LOST_FIRST_THREAD.store(false, SeqCst);
    #[cfg(unix)]
    {
        static KEY: std::sync::OnceLock<Option<libc::pthread_key_t>> = std::sync::OnceLock::new();

        // This runs on `pthread_exit` or a return from the thread, but not on `exit`.
        extern "C" fn on_thread_exit(_: *mut std::ffi::c_void) {
            HAS_LOST_FIRST_THREAD.store(true, SeqCst);
            wake();
        }
        let key = KEY.get_or_init(|| {
            let mut key = 0;
            // SAFETY: the call writes the key. The destructor stays loaded, as this is no library.
            (!super::is_in_library()
                && unsafe { libc::pthread_key_create(&mut key, Some(on_thread_exit)) } == 0)
                .then_some(key)
        });
        if let Some(key) = *key {
            // SAFETY: the key exists, and the value is never read through.
            unsafe { libc::pthread_setspecific(key, ptr::dangling()) };
        }
    }
}

/// Whether the background thread must return now. A process whose first thread has exited ends when
/// its last thread does, so this one would keep it alive.
pub fn should_retire() -> bool {
    let retires = HAS_LOST_FIRST_THREAD.load(SeqCst);
    if retires {
        OWNER.store(0, SeqCst);
    }
    retires
}

pub struct Background(#[cfg(unix)] libc::pthread_t);

// SAFETY: any thread may join a `pthread_t`, which is a pointer on some systems.
unsafe impl Send for Background {}

impl Background {
    /// `body` must look for work before it first parks, since a `wake` from before its start is
    /// lost.
    pub fn start(body: fn()) -> io::Result<Self> {
        SLEEPER.store(ptr::null_mut(), SeqCst);
        let thread = Self::spawn(body)?;
        OWNER.store(std::process::id(), SeqCst);
        Ok(thread)
    }

    fn run(body: fn()) {
        SLEEPER.store(Box::leak(Box::new((std::thread::current(), OsThread::current()))), SeqCst);
        let _ = std::panic::catch_unwind(body);
    }

    /// This does not use `std::thread`. Such a thread takes a global lock as it starts, which a
    /// `fork` at that moment would leave held in the child.
    #[cfg(unix)]
    fn spawn(body: fn()) -> io::Result<Self> {
        use std::ffi::c_void;

        extern "C" fn start(body: *mut c_void) -> *mut c_void {
            #[cfg(target_os = "linux")]
            // SAFETY: the name ends in a NUL, within 16 bytes.
            unsafe {
                libc::pthread_setname_np(libc::pthread_self(), c"phasetime".as_ptr())
            };
            // SAFETY: `spawn` made the pointer from a `fn()`.
            Background::run(unsafe { std::mem::transmute::<*mut c_void, fn()>(body) });
            ptr::null_mut()
        }

        // SAFETY: the attributes are made before their use, and the handle is written by the call.
        let (status, thread) = super::without_signals(|| unsafe {
            let (mut attributes, mut thread) = (std::mem::zeroed(), std::mem::zeroed());
            libc::pthread_attr_init(&mut attributes);
            libc::pthread_attr_setstacksize(&mut attributes, 8 << 20);
            let status = libc::pthread_create(&mut thread, &attributes, start, body as *mut c_void);
            libc::pthread_attr_destroy(&mut attributes);
            (status, thread)
        });
        if status == 0 { Ok(Self(thread)) } else { Err(io::Error::from_raw_os_error(status)) }
    }

    #[cfg(not(unix))]
    fn spawn(body: fn()) -> io::Result<Self> {
        let builder = std::thread::Builder::new().name("phasetime".to_owned());
        builder.spawn(move || Self::run(body)).map(|_| Self())
    }

    /// Waits for the thread to end, since a library that is being unloaded must not leave it
    /// running in its code. Windows unloads under the loader's lock, where a join would never
    /// return, so there this does not wait.
    pub fn join(self) {
        OWNER.store(0, SeqCst);
        #[cfg(unix)]
        // SAFETY: the thread is of this process, and taking `self` keeps it from being joined twice.
        unsafe {
            libc::pthread_join(self.0, ptr::null_mut());
        }
    }
}
