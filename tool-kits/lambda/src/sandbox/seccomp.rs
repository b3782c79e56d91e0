//! The system calls that the code may make. The worker takes the filters on before it reads any code.

use std::env::consts::ARCH;

use serde_json::{Value, json};

/// Among those left out are the ones that hold memory outside the limits, such as `memfd_create` and `shmget`.
const ALLOWED: &str = "brk chdir clock_getres clock_gettime clock_nanosleep clone close close_range copy_file_range dup \
    dup3 epoll_create1 epoll_ctl epoll_pwait eventfd2 execve exit exit_group faccessat faccessat2 fadvise64 fchdir fchmod \
    fchmodat fcntl fdatasync flock fstat fstatfs fsync ftruncate futex getcwd getdents64 getegid geteuid getgid getgroups \
    getitimer getpeername getpgid getpid getppid getpriority getrandom getresgid getresuid getrlimit getrusage getsid \
    getsockname getsockopt gettid gettimeofday getuid ioctl kill linkat listxattr llistxattr lseek madvise mkdirat mmap mprotect mremap msync \
    munmap nanosleep openat pipe2 ppoll pread64 preadv prlimit64 pselect6 pwrite64 pwritev read readlinkat readv recvfrom \
    renameat renameat2 restart_syscall rseq rt_sigaction rt_sigpending rt_sigprocmask rt_sigreturn rt_sigsuspend \
    rt_sigtimedwait sched_getaffinity sched_yield sendfile sendto set_robust_list set_tid_address setitimer setpgid \
    setrlimit setsid shutdown sigaltstack socket socketpair statfs statx symlinkat sysinfo tgkill times truncate umask \
    uname unlinkat utimensat wait4 waitid write writev";
const ALLOWED_ON_X86: &str = "access alarm arch_prctl chmod dup2 epoll_wait getpgrp link lstat mkdir newfstatat open pause \
    pipe poll readlink rename rmdir select stat symlink time unlink";
const ALLOWED_ELSEWHERE: &str = "newfstatat";
const ALL_NEW_NAMESPACES: u64 = 0x7E02_0000;
const EAGAIN: u32 = 11;
const ENOSYS: u32 = 38;
const ENOTSUP: u32 = 95;
const ENETUNREACH: u32 = 101;

/// BPF's instructions: each a code, two jumps and an operand.
type Program = Vec<(u16, u8, u8, u32)>;

/// A refusal has the error that Python's message, and ours, can explain.
pub(super) fn filters(allows_processes: bool) -> Result<Vec<Program>, String> {
    let architecture = ARCH
        .try_into()
        .map_err(|_| format!("the sandbox has no seccomp filter for {ARCH}"))?;
    let names = ALLOWED.split_whitespace().chain(
        if ARCH == "x86_64" {
            ALLOWED_ON_X86
        } else {
            ALLOWED_ELSEWHERE
        }
        .split_whitespace(),
    );
    let flags =
        json!([{"index": 0, "type": "dword", "op": {"masked_eq": ALL_NEW_NAMESPACES}, "val": 0}]);
    let rule = |name| {
        if name == "clone" {
            json!({"syscall": name, "args": flags})
        } else {
            json!({"syscall": name})
        }
    };
    let forks: &[_] = if ARCH == "x86_64" {
        &["fork", "vfork"]
    } else {
        &[]
    };
    let refusing = |names: &[&str], errno: u32| {
        let rules: Value = names.iter().map(|name| json!({"syscall": name})).collect();
        json!({"mismatch_action": "allow", "match_action": {"errno": errno}, "filter": rules})
    };
    let rules: Value = names.chain(forks.iter().copied()).map(rule).collect();
    // The list comes last, since it refuses the call that takes a filter on.
    let mut all = vec![
        refusing(&["socket"], ENETUNREACH),
        refusing(&["listxattr", "llistxattr"], ENOTSUP),
    ];
    all.extend((!allows_processes).then(|| refusing(&[forks, &["clone"]].concat(), EAGAIN)));
    all.push(
        json!({"mismatch_action": {"errno": ENOSYS}, "match_action": "allow", "filter": rules}),
    );
    let compiled = |filter: Value| {
        let programs = seccompiler::compile_from_json(
            json!({"filter": filter}).to_string().as_bytes(),
            architecture,
        );
        let program = programs
            .map_err(|cause| format!("the seccomp filter cannot be made: {cause}"))?
            .into_values()
            .flatten();
        Ok(program
            .map(|instruction| {
                (
                    instruction.code,
                    instruction.jt,
                    instruction.jf,
                    instruction.k,
                )
            })
            .collect())
    };
    all.into_iter().map(compiled).collect()
}
