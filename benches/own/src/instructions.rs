//! Instructions per call, which hardly depend on what else the machine is doing.
//!
//! The program runs itself under callgrind with k calls and with 2k. The difference holds no start-up.

use std::env;
use std::io::ErrorKind;
use std::process::{self, Command};

use crate::Case;

const REPEAT: &str = "--repeat";

/// In a run that [`per_call`] started, repeats the case that it named and exits. Call it before measuring.
pub fn serve<'a>(case_at: impl FnOnce(usize) -> Case<'a>) {
    if let [_, flag, index, calls] = &env::args().collect::<Vec<_>>()[..]
        && flag == REPEAT
    {
        case_at(index.parse().expect("a case's index"))
            .repeat(calls.parse().expect("a number of calls"));
        process::exit(0);
    }
}

/// The instructions in one call of the case that [`serve`] has at `index`, or `None` without valgrind.
pub fn per_call(index: usize, calls: u32) -> Option<f64> {
    let once = collected(index, calls)?;
    let twice = collected(index, 2 * calls)?;
    Some((twice - once) / f64::from(calls))
}

fn collected(index: usize, calls: u32) -> Option<f64> {
    let run = Command::new("valgrind")
        .args(["--tool=callgrind", "--callgrind-out-file=/dev/null"])
        .arg(env::current_exe().expect("the path of this program"))
        .args([REPEAT, &index.to_string(), &calls.to_string()])
        .output();
    let run = match run {
        Err(error) if error.kind() == ErrorKind::NotFound => return None,
        run => run.expect("valgrind to start"),
    };
    let log = String::from_utf8_lossy(&run.stderr);
    assert!(
        run.status.success(),
        "case {index} failed under valgrind:\n{log}"
    );
    let count = log
        .lines()
        .find_map(|line| line.split_once("Collected :")?.1.trim().parse().ok());
    Some(count.unwrap_or_else(|| panic!("callgrind gave no count:\n{log}")))
}
