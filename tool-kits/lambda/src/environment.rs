//! The Python that lambdas run on: the one that is set up here, or the user's own.

use std::collections::VecDeque;
use std::env;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use toolwright::Progress;

use crate::{Error, sha256};

const REQUIREMENTS: &str = include_str!("../python/requirements.txt");
const QUOTED_LINES: usize = 12;
const DESCRIBE: &str = "import sys; assert sys.version_info >= (3, 11), 'Python 3.11 or later is needed'; \
    print(sys.executable, sys.prefix, sys.base_prefix, sep='\\n')";

#[derive(Debug)]
pub(crate) struct Environment {
    pub(crate) python: PathBuf,
    /// All that it needs, beside the system's libraries.
    pub(crate) folders: Vec<PathBuf>,
    /// Where what is found out about it can be kept. One of the user's own may change at any time.
    pub(crate) cache: Option<PathBuf>,
}

impl Environment {
    pub(crate) fn own(path: &Path) -> Result<Self, Error> {
        let mut python = if path.is_dir() {
            path.join("bin/python")
        } else {
            path.to_owned()
        };
        // The sandbox lacks the folders that `..` leads through. The program itself may be a link, which must stay one.
        if python
            .components()
            .any(|part| part == std::path::Component::ParentDir)
            && let (Some(Ok(folder)), Some(name)) =
                (python.parent().map(Path::canonicalize), python.file_name())
        {
            python = folder.join(name);
        }
        let failure = |cause: String| {
            Error::setup(format!(
                "{} cannot be used as Python: {cause}",
                python.display()
            ))
        };
        let lines =
            run(Command::new(&python).args(["-I", "-c", DESCRIBE]), &|_| {}).map_err(failure)?;
        let mut paths = lines
            .iter()
            .skip(lines.len().saturating_sub(3))
            .map(PathBuf::from);
        let python = paths
            .next()
            .filter(|path| path.is_file())
            .ok_or_else(|| failure("it does not say where it is".into()))?;
        // A link into an environment may lead through the real name of its folder.
        let mut folders: Vec<_> = paths
            .flat_map(|folder| {
                [
                    folder.canonicalize().unwrap_or_else(|_| folder.clone()),
                    folder,
                ]
            })
            .collect();
        folders.sort();
        folders.dedup();
        if let Some(folder) = folders
            .iter()
            .find(|folder| folder.parent().is_none() || Some(*folder) == env::home_dir().as_ref())
        {
            return Err(failure(format!(
                "the code could read all of {}; use an environment in a folder of its own",
                folder.display()
            )));
        }
        Ok(Self {
            python,
            folders,
            cache: None,
        })
    }

    pub(crate) fn managed(progress: &dyn Fn(Progress)) -> Result<Self, Error> {
        let home = cache_folder()?.join(format!("python-{:.12}", sha256(&[REQUIREMENTS])));
        let prefix = home.join("environment");
        let ready = home.join("ready");
        if !ready.exists() {
            let unwritable = |cause| {
                Error::setup(format!(
                    "{}: {cause}; set TOOLWRIGHT_CACHE to another folder",
                    home.display()
                ))
            };
            fs::create_dir_all(&home).map_err(unwritable)?;
            let lock = File::create(home.join("lock")).map_err(unwritable)?;
            lock.lock().map_err(unwritable)?;
            if !ready.exists() {
                fs::write(home.join("requirements.txt"), REQUIREMENTS).map_err(unwritable)?;
                install(&home, &prefix, progress).map_err(|cause| {
                    Error::setup(format!(
                        "Python could not be set up: {cause}\nFix that, and run `toolwright lambda setup`."
                    ))
                })?;
                fs::write(&ready, "").map_err(unwritable)?;
            }
        }
        Ok(Self {
            cache: Some(home),
            ..Self::own(&prefix)?
        })
    }
}

/// Root's sandboxes run as `nobody`, who cannot enter root's home.
fn cache_folder() -> Result<PathBuf, Error> {
    let variable = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let of_root = || {
        rustix::process::geteuid()
            .is_root()
            .then(|| PathBuf::from("/var/cache"))
    };
    let usual = || {
        Some(
            of_root()
                .or_else(|| variable("XDG_CACHE_HOME"))
                .or_else(|| Some(env::home_dir()?.join(".cache")))?
                .join("toolwright"),
        )
    };
    let folder = variable("TOOLWRIGHT_CACHE")
        .or_else(usual)
        .and_then(|folder| std::path::absolute(folder).ok());
    folder.ok_or_else(|| {
        Error::setup("there is no home folder for Python's environment; set TOOLWRIGHT_CACHE")
    })
}

pub(crate) fn find_program(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

fn install(home: &Path, prefix: &Path, progress: &dyn Fn(Progress)) -> Result<(), String> {
    // An earlier try may have been stopped.
    let _ = fs::remove_dir_all(prefix);
    let steps = 2.0 + REQUIREMENTS.lines().count() as f64;
    let report = |done: f64, message: &str| {
        progress(Progress::new(done).with_total(steps).with_message(message))
    };
    report(0.0, "installing Python 3.12");
    run(&mut python_installer(home, prefix)?, &|_| {})?;
    let mut pip = Command::new(prefix.join("bin/python"));
    pip.args([
        "-I",
        "-m",
        "pip",
        "install",
        "--only-binary=:all:",
        "--disable-pip-version-check",
        "--progress-bar=off",
        "-r",
    ]);
    let done = std::cell::Cell::new(0.0);
    run(pip.arg(home.join("requirements.txt")), &|line| {
        if line.starts_with("Collecting") || line.starts_with("Installing") {
            done.set(done.get() + 1.0);
            report(
                done.get(),
                &line
                    .split([':', '('])
                    .next()
                    .unwrap_or(line)
                    .trim()
                    .to_lowercase(),
            );
        }
    })?;
    // The sandbox cannot write, so what is not compiled now would be compiled in every call.
    report(steps - 1.0, "compiling");
    let _ = run(
        Command::new(prefix.join("bin/python"))
            .args(["-I", "-m", "compileall", "-qq", "-j0"])
            .arg(prefix.join("lib")),
        &|_| {},
    );
    run(
        Command::new("chmod").args(["-R", "a+rX"]).arg(home),
        &|_| {},
    )
    .map(drop)
}

fn python_installer(home: &Path, prefix: &Path) -> Result<Command, String> {
    let is_working = |python: &PathBuf| {
        run(
            Command::new(python).args(["-c", "import ensurepip"]),
            &|_| {},
        )
        .is_ok()
    };
    let command = |program: PathBuf, arguments: &[&str]| {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .arg(prefix)
            .env("UV_PYTHON_INSTALL_DIR", home.join("uv"))
            .current_dir(home);
        command
    };
    let conda = [
        "create",
        "python=3.12",
        "pip",
        "--yes",
        "--quiet",
        "--override-channels",
        "--channel=conda-forge",
        "--prefix",
    ];
    (["micromamba", "mamba", "conda"].into_iter().find_map(find_program).map(|program| command(program, &conda)))
        .or_else(|| Some(command(find_program("uv")?, &["venv", "--seed", "--managed-python", "--python=3.12"])))
        .or_else(|| Some(command(find_program("python3.12").filter(is_working)?, &["-m", "venv"])))
        .ok_or_else(|| {
            "there is nothing to get Python 3.12 with; install uv (`pipx install uv`), micromamba or python3.12-venv"
                .to_owned()
        })
}

/// Gives the last lines that it printed.
fn run(command: &mut Command, hear: &dyn Fn(&str)) -> Result<VecDeque<String>, String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let failure = |cause: std::io::Error| format!("{program}: {cause}");
    let (reader, writer) = std::io::pipe().map_err(failure)?;
    let child = command
        .stdin(Stdio::null())
        .stdout(writer.try_clone().map_err(failure)?)
        .stderr(writer)
        .spawn();
    // The command holds the pipe open until it is given others.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = child.map_err(failure)?;
    let mut lines = VecDeque::new();
    for line in BufReader::new(reader).split(b'\n').map_while(Result::ok) {
        lines.push_back(String::from_utf8_lossy(&line).into_owned());
        lines.back().inspect(|line| hear(line));
        lines.drain(..lines.len().saturating_sub(QUOTED_LINES));
    }
    match child.wait().map_err(failure)? {
        status if status.success() => Ok(lines),
        status => Err(format!(
            "{program} ended with {status}:\n{}",
            Vec::from(lines).join("\n")
        )),
    }
}
