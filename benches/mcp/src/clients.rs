//! Blocking clients that cost next to nothing, and check every reply.

use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
"#;
const STATELESS: &str = r#","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;

fn call(id: u32, meta: &str) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"add","arguments":{{"a":2,"b":3}}{meta}}}}}"#
    ) + "\n"
}

fn check(reply: &str) {
    assert!(reply.contains(r#""text":"5""#), "{reply}");
}

pub struct Process {
    pub child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("a server");
        Self {
            input: child.stdin.take().unwrap(),
            output: BufReader::new(child.stdout.take().unwrap()),
            child,
        }
    }

    pub fn line(&mut self) -> String {
        self.output
            .by_ref()
            .lines()
            .next()
            .expect("a line")
            .unwrap()
    }

    pub fn shake_hands(mut self) -> Self {
        self.input.write_all(INITIALIZE.as_bytes()).unwrap();
        self.line();
        self
    }

    pub fn one_at_a_time(&mut self, calls: u32) {
        for id in 1..=calls {
            self.input.write_all(call(id, "").as_bytes()).unwrap();
            check(&self.line());
        }
    }

    pub fn pipelined(&mut self, calls: u32) {
        let mut input = BufWriter::new(&mut self.input);
        std::thread::scope(|scope| {
            scope.spawn(move || {
                (1..=calls).for_each(|id| input.write_all(call(id, "").as_bytes()).unwrap())
            });
            self.output
                .by_ref()
                .lines()
                .take(calls as usize)
                .for_each(|reply| check(&reply.unwrap()));
        });
    }

    /// Closes its input, and gives what it wrote to standard error.
    pub fn finish(self) -> String {
        drop(self.input);
        String::from_utf8_lossy(&self.child.wait_with_output().unwrap().stderr).into_owned()
    }
}

/// Stateless calls, shared among this many connections that are kept alive.
pub fn over_http(url: &str, connections: u32, calls: u32) {
    let address = url.split('/').nth(2).unwrap();
    let body = call(1, STATELESS);
    let request = format!(
        "POST /mcp HTTP/1.1\r\nhost: {address}\r\ncontent-type: application/json\r\naccept: application/json, text/event-stream\r\n\
         mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: add\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    let converse = || {
        let mut stream = BufReader::new(TcpStream::connect(address).unwrap());
        for _ in 0..calls / connections {
            stream.get_mut().write_all(request.as_bytes()).unwrap();
            let head = stream
                .by_ref()
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty());
            let length = head
                .filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
                .last();
            check(
                &std::io::read_to_string(stream.by_ref().take(length.expect("a length"))).unwrap(),
            );
        }
    };
    std::thread::scope(|scope| (0..connections).for_each(|_| drop(scope.spawn(converse))));
}
