//! `fetch`, against servers on loopback.

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::*;

/// Serves what `reply` gives for each path: the status and headers, and the body.
async fn serve(reply: impl Fn(&str) -> (String, Vec<u8>) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let mut lines = BufReader::new(&mut socket).lines();
            let request = lines.next_line().await.unwrap().unwrap();
            while lines.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
            let (head, body) = reply(request.split(' ').nth(1).unwrap());
            let head = format!("HTTP/1.1 {head}\r\nconnection: close\r\n\r\n");
            let _ = socket.write_all(&[head.into_bytes(), body].concat()).await;
        }
    });
    url
}

#[tokio::test]
async fn a_page_comes_back_as_text() {
    let site = serve(|path| {
        let page =
            |kind: &str, body: &[u8]| (format!("200 OK\r\ncontent-type: {kind}"), body.to_vec());
        match path {
            "/page" => {
                page("text/html", b"<script>x()</script><style>p{}</style><h1>Hi</h1><p>a &amp; b")
            }
            "/latin" => page("text/plain; charset=ISO-8859-1", b"caf\xe9"),
            "/meta" => page("text/html", b"<meta charset='windows-1251'><p>\xe4\xe0"),
            "/json" => page("application/json", b"{\"a\": \"<b>\"}"),
            "/zip" => page("application/zip", b"PK\x03\x04\0\0"),
            "/huge" => page("text/plain", &b"line\n".repeat(2 << 20)),
            "/deep" => page("text/html", &[b"<span>".repeat(20_000), b"x".to_vec()].concat()),
            "/moved" => ("302 Found\r\nlocation: /json".into(), Vec::new()),
            "/loop" => ("302 Found\r\nlocation: /loop".into(), Vec::new()),
            _ => ("404 Not Found".into(), b"gone".to_vec()),
        }
    })
    .await;
    let project = Project::new(&[]);
    let url = |path| json!({ "url": format!("{site}{path}") });
    for (path, text) in [
        ("/page", "# Hi\n\na & b\n"),
        ("/latin", "café"),
        ("/meta", "да\n"),
        ("/moved", "{\"a\": \"<b>\"}"),
        ("/deep", "x\n"),
    ] {
        assert_eq!(project.output("fetch", url(path)).await, text);
    }
    let huge = project.output("fetch", url("/huge")).await;
    assert!(huge.len() < 31 * 1024 && huge.ends_with("[Only the first 5 MiB were fetched.]"));
    for (path, says) in [
        ("/zip", "it is not text (application/zip)"),
        ("/loop", "too many redirects"),
        ("/missing", "HTTP 404 Not Found\ngone"),
    ] {
        let error = project.error("fetch", url(path)).await;
        assert!(error.contains(says), "{error}");
    }
}

#[tokio::test]
async fn a_redirect_to_another_site_is_reported_and_not_followed() {
    let other = serve(|_| ("200 OK".into(), b"followed".to_vec())).await;
    let head = format!("301 Moved\r\nlocation: {other}/x");
    let site = serve(move |_| (head.clone(), Vec::new())).await;
    let error = Project::new(&[]).error("fetch", json!({ "url": site })).await;
    assert!(
        error.starts_with(&format!("Redirected to {other}/x, which is another site")),
        "{error}"
    );
}

#[tokio::test]
async fn a_silent_server_can_be_interrupted() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = json!({ "url": format!("http://{}", listener.local_addr().unwrap()) });
    let (call, cancel) =
        (Project::new(&[]).prepare("fetch", url).unwrap(), CancellationToken::new());
    let (result, _socket) = tokio::join!(call.run(mpsc::channel(1).0, cancel.clone()), async {
        let socket = listener.accept().await.unwrap();
        cancel.cancel();
        socket
    });
    assert_eq!(result, Err(ToolError::interrupted()));
}

#[test]
fn only_web_urls_are_accepted() {
    let project = Project::new(&[("a", "")]);
    for url in [format!("file://{}", project.path("a").display()), "a/b".into()] {
        let error = project.prepare("fetch", json!({ "url": url })).err().unwrap();
        assert!(error.output.contains("starts with http:// or https://"));
    }
}
