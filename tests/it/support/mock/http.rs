//! Just enough of an HTTP server, on a free loopback port with a thread for each connection.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

pub struct Server {
    address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

/// One request, and the connection to answer it on. Writing to a client that has gone does nothing.
pub struct Exchange {
    /// Such as `GET /v1/models`.
    pub target: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
    socket: TcpStream,
}

impl Server {
    pub fn start(handle: impl Fn(Exchange) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), stopped: Arc::default() };
        let (handle, stopped) = (Arc::new(handle), server.stopped.clone());
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                if stopped.load(Ordering::SeqCst) {
                    break;
                }
                let handle = handle.clone();
                thread::spawn(move || Exchange::read(socket).map(|exchange| handle(exchange)));
            }
        });
        server
    }

    /// With no path.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

impl Exchange {
    fn read(socket: TcpStream) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        let mut reader = BufReader::new(&socket);
        let mut lines = (&mut reader).lines().map_while(Result::ok);
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
        let target = first.trim_end_matches(" HTTP/1.1").to_owned();
        let header = |line: String| {
            let (name, value) = line.split_once(':')?;
            Some((name.to_lowercase(), value.trim().to_owned()))
        };
        let headers: BTreeMap<_, _> = lines.map_while(header).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |it| it.parse().unwrap())];
        reader.read_exact(&mut body)?;
        Ok(Self { target, headers, body, socket })
    }

    /// A whole response.
    pub fn respond(&self, status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) {
        self.begin(status, headers);
        self.send(body.as_ref());
        self.end();
    }

    /// Starts a chunked response. Dropping the exchange before `end` breaks it off.
    pub fn begin(&self, status: u16, headers: &[(&str, &str)]) {
        let mut head = format!("HTTP/1.1 {status} Mock\r\n");
        let framing = [("transfer-encoding", "chunked"), ("connection", "close")];
        for (name, value) in headers.iter().chain(&framing) {
            head += &format!("{name}: {value}\r\n");
        }
        self.write(format!("{head}\r\n").as_bytes());
    }

    pub fn send(&self, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.write(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat());
        }
    }

    pub fn end(&self) {
        self.write(b"0\r\n\r\n");
    }

    pub fn wait_for_hangup(&self) {
        let _ = io::copy(&mut &self.socket, &mut io::sink());
    }

    fn write(&self, bytes: &[u8]) {
        let _ = (&self.socket).write_all(bytes);
    }
}
