//! The command line.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use toolwright::Dialect;

/// List, check, call and serve tools for language models.
#[derive(Parser)]
#[command(version, arg_required_else_help = true)]
pub(crate) struct Arguments {
    /// Work in this folder, and read its toolwright.toml
    #[arg(short = 'C', value_name = "DIR", global = true, display_order = 100)]
    pub(crate) folder: Option<PathBuf>,
    /// Act for this caller of toolwright.toml
    #[arg(
        long = "as",
        value_name = "CALLER",
        global = true,
        default_value = "local",
        display_order = 101
    )]
    pub(crate) caller: String,
    /// Print JSON, for a script
    #[arg(long, global = true, display_order = 102)]
    pub(crate) json: bool,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the tools
    List,
    /// Print the tools' declarations as a provider takes them
    Schema(Schema),
    /// Report what providers cannot express, and what has no description
    Check(Check),
    /// Report what has changed since `schema` was saved, and fail if it breaks callers
    Diff {
        /// What `schema` printed then
        #[arg(value_name = "OLD.json")]
        saved: PathBuf,
    },
    /// Call a tool, and print what a model would read
    Call(Call),
    /// Serve the tools over MCP
    #[cfg(feature = "mcp")]
    Serve {
        /// Serve HTTP on this address or port, and not standard input and output
        #[arg(long, value_name = "ADDR")]
        http: Option<String>,
    },
    /// Sign in to a mounted server that uses OAuth
    #[cfg(feature = "mcp")]
    Login {
        /// The server, as in [mcp.NAME]
        name: String,
        /// Only print the link
        #[arg(long)]
        no_open: bool,
    },
    /// See, try, write and watch the tools in a browser
    #[cfg(feature = "console")]
    Console(Console),
    /// Have a model answer a prompt with the tools
    #[cfg(feature = "agent")]
    Agent(Agent),
    /// Ask a model each prompt of a file, and report how often it makes the expected calls
    #[cfg(feature = "agent")]
    Eval(Eval),
    /// Copy a table file into `database`, where it can be written to
    #[cfg(feature = "lookup")]
    Import(Import),
    /// Show the audit trail, newest first
    #[cfg(feature = "store")]
    History(History),
    /// Remove old records from the audit trail, even while a server runs
    #[cfg(feature = "store")]
    Prune(Prune),
    /// Run the tasks that callers hand to Temporal
    #[cfg(feature = "temporal")]
    Worker(Worker),
    /// Show a task's state, wait for it, or cancel it
    #[cfg(feature = "temporal")]
    Task(Task),
    /// Set up and test Python tools
    #[cfg(all(feature = "lambda", target_os = "linux"))]
    #[command(subcommand)]
    Lambda(Lambda),
    /// Print a script that completes commands in a shell
    Completions { shell: clap_complete::Shell },
}

#[cfg(all(feature = "lambda", target_os = "linux"))]
#[derive(Subcommand)]
pub(crate) enum Lambda {
    /// Install Python and its packages, and make sure that the sandbox starts
    Setup,
    /// Show a file's schemas, and call it with no artifacts
    Test {
        /// The file, which need not be among the tools
        #[arg(value_name = "FILE.py")]
        file: PathBuf,
        /// Its arguments. Without them it is only checked
        #[arg(value_name = "JSON")]
        input: Option<String>,
        /// Approve every call, without asking
        #[arg(short, long)]
        yes: bool,
    },
}

#[derive(Args)]
pub(crate) struct Schema {
    /// The provider's dialect
    #[arg(long = "for", default_value = "mcp", value_parser = dialects(), ignore_case = true)]
    pub(crate) dialect: Dialect,
    /// Only these tools
    #[arg(value_name = "NAME")]
    pub(crate) tools: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Check {
    /// Only this dialect; it can be repeated
    #[arg(long = "for", value_name = "DIALECT", value_parser = dialects(), ignore_case = true)]
    pub(crate) dialects: Vec<Dialect>,
    /// Show notes too
    #[arg(long)]
    pub(crate) notes: bool,
    /// Fail on warnings too
    #[arg(long)]
    pub(crate) deny_warnings: bool,
}

#[derive(Args)]
pub(crate) struct Call {
    /// The tool
    #[arg(value_name = "NAME")]
    pub(crate) tool: String,
    /// Its arguments. Without them, or with `-`, they are read from standard input
    #[arg(value_name = "JSON")]
    pub(crate) arguments: Option<String>,
    /// Upload a file. In the arguments, "@FILE" then stands for its id
    #[arg(long, value_name = "FILE")]
    pub(crate) attach: Vec<PathBuf>,
    /// A task that is called again with this key is joined, and not run twice
    #[arg(long, value_name = "KEY")]
    pub(crate) idempotency_key: Option<String>,
    /// Start a task, and print its id without waiting
    #[cfg(feature = "temporal")]
    #[arg(long, conflicts_with = "save")]
    pub(crate) detach: bool,
    #[command(flatten)]
    pub(crate) effects: Effects,
}

#[cfg(feature = "temporal")]
#[derive(Args)]
pub(crate) struct Worker {
    /// The queue to serve [default: toolwright]
    #[arg(long, value_name = "NAME")]
    pub(crate) queue: Option<String>,
    /// How many tasks to run at once [default: 32]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub(crate) concurrency: Option<u16>,
}

#[cfg(feature = "temporal")]
#[derive(Args)]
pub(crate) struct Task {
    /// What `call --detach` printed
    pub(crate) id: String,
    /// Wait for its end, and print what a model would read
    #[arg(long)]
    pub(crate) wait: bool,
    /// Stop it
    #[arg(long)]
    pub(crate) cancel: bool,
    /// Write the files and pictures that it gives into this folder
    #[arg(long, value_name = "DIR", requires = "wait")]
    pub(crate) save: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Console {
    /// Listen on this address or port [default: 127.0.0.1:7676, or else any free port]
    #[arg(long, value_name = "ADDR")]
    pub(crate) http: Option<String>,
    /// The model for chat, such as `anthropic` or `openai:gpt-6-luna`
    #[arg(long, value_name = "PROVIDER[:MODEL]")]
    pub(crate) model: Option<String>,
    /// Only print the link
    #[arg(long)]
    pub(crate) no_open: bool,
}

#[derive(Args)]
pub(crate) struct Agent {
    /// What to ask, or `-` to read it from standard input. Without it, the conversation goes on from where it stopped
    #[arg(required_unless_present_any = ["conversation", "replay"])]
    pub(crate) prompt: Option<String>,
    /// The model, such as `anthropic` or `openai:gpt-6-luna`
    #[arg(long, value_name = "PROVIDER[:MODEL]")]
    pub(crate) model: Option<String>,
    /// Upload a file for the tools. The model is shown a picture or a PDF too
    #[arg(long, value_name = "FILE", requires = "prompt")]
    pub(crate) attach: Vec<PathBuf>,
    /// Keep the conversation in this file, and go on from what it holds
    #[arg(long, value_name = "FILE")]
    pub(crate) conversation: Option<PathBuf>,
    /// Save the model's side of the run in this file
    #[arg(long, value_name = "FILE")]
    pub(crate) record: Option<PathBuf>,
    /// Take the model's side from this file, and fail where the run departs from it. The tools really run
    #[arg(long, value_name = "FILE", conflicts_with_all = ["record", "model"])]
    pub(crate) replay: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) effects: Effects,
}

#[derive(Args)]
pub(crate) struct Eval {
    /// A TOML file with a [[case]] for each prompt
    pub(crate) cases: PathBuf,
    /// The model, such as `anthropic` or `openai:gpt-6-luna`
    #[arg(long, value_name = "PROVIDER[:MODEL]")]
    pub(crate) model: Option<String>,
    /// How often to run each case
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub(crate) runs: u32,
    /// Fail if less than this share of the runs is right, such as 0.9 or 90%
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub(crate) threshold: Option<f64>,
    /// Run the tools that write too, and not only those that are read-only
    #[arg(long)]
    pub(crate) run_writes: bool,
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = match text.strip_suffix('%') {
        Some(percent) => percent.parse::<f64>().map(|percent| percent / 100.0),
        None => text.parse(),
    };
    share
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("write a number from 0 to 1, or a percentage such as 90%")
}

#[derive(Args)]
pub(crate) struct Effects {
    /// Write the files and pictures that tools give into this folder
    #[arg(long, value_name = "DIR")]
    pub(crate) save: Option<PathBuf>,
    /// Approve every call, without asking
    #[arg(short, long)]
    pub(crate) yes: bool,
}

#[derive(Args)]
pub(crate) struct History {
    /// Show all of this one call
    pub(crate) id: Option<String>,
    /// Only calls of this tool
    #[arg(long, value_name = "NAME")]
    pub(crate) tool: Option<String>,
    /// Only calls for this caller
    #[arg(long = "caller", id = "of_caller", value_name = "ID")]
    pub(crate) caller: Option<String>,
    /// Only calls for this tenant
    #[arg(long)]
    pub(crate) tenant: Option<String>,
    /// Only calls that ended in an error
    #[arg(long)]
    pub(crate) errors: bool,
    /// How many to show
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub(crate) limit: u16,
    /// Go on from where an earlier page ended
    #[arg(long)]
    pub(crate) cursor: Option<String>,
}

#[cfg(feature = "store")]
#[derive(Args)]
pub(crate) struct Prune {
    /// How old a record must be, such as 90d [default: `keep_history`]
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    pub(crate) older_than: Option<std::time::Duration>,
    /// Remove the artifacts of that age too
    #[arg(long)]
    pub(crate) artifacts: bool,
}

#[cfg(feature = "lookup")]
#[derive(Args)]
pub(crate) struct Import {
    /// A CSV, TSV, JSON, spreadsheet or Parquet file
    pub(crate) file: PathBuf,
    /// The table's name [default: the file's stem]
    #[arg(long, value_name = "NAME")]
    pub(crate) table: Option<String>,
}

fn dialects() -> impl TypedValueParser<Value = Dialect> {
    PossibleValuesParser::new(Dialect::ALL.iter().map(|dialect| dialect.as_str()))
        .try_map(|name| name.parse::<Dialect>())
}

/// The name that the program was started by, which may be a user's own.
pub(crate) fn program() -> String {
    let stem = |path| Some(Path::new(&path).file_stem()?.to_str()?.to_owned());
    std::env::args_os()
        .next()
        .and_then(stem)
        .unwrap_or_else(|| "toolwright".to_owned())
}

pub(crate) fn grammar() -> clap::Command {
    Arguments::command().name(program())
}

pub(crate) fn parse() -> Result<Arguments, clap::Error> {
    Arguments::from_arg_matches(&grammar().try_get_matches()?)
}

impl Command {
    pub(crate) fn is_server(&self) -> bool {
        #[cfg(feature = "mcp")]
        if matches!(self, Self::Serve { .. }) {
            return true;
        }
        false
    }
}
