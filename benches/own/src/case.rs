use std::hint::black_box;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

/// The runtime of every case. It has one thread, so that no call is moved between cores.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_current_thread()
            .enable_time()
            .build()
            .expect("a tokio runtime")
    });
    &RUNTIME
}

/// One call that can be made any number of times.
pub struct Case<'a>(Box<dyn Fn(u32) + 'a>);

impl<'a> Case<'a> {
    /// Makes the call once and hands its result to `check`, so that a wrong answer is never timed.
    pub fn checked<T>(call: impl AsyncFn() -> T + 'a, check: impl FnOnce(T)) -> Self {
        check(runtime().block_on(call()));
        // The loop is inside the box, so the harness adds no allocation or dynamic call to each turn.
        Self(Box::new(move |calls| {
            runtime().block_on(async {
                for _ in 0..calls {
                    black_box(call().await);
                }
            });
        }))
    }

    /// Makes the call this many times, one after another.
    pub fn repeat(&self, calls: u32) {
        self.0(calls);
    }
}
