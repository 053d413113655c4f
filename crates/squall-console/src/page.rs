//! The web page: the files of `web/`, embedded as they are written.

use axum::Router;
use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

/// The page may load only its own files, call only its own server, and make no markup from strings.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const INDEX: &str = include_str!("../web/index.html");

macro_rules! embed {
    ($($path:literal,)+) => { &[$(($path, include_str!(concat!("../web/", $path))),)+] };
}

const ASSETS: &[(&str, &str)] = embed![
    "cluster/page.js",
    "core/api.js",
    "core/dom.js",
    "core/format.js",
    "core/poller.js",
    "core/route.js",
    "core/theme.js",
    "frame.js",
    "icon.svg",
    "main.js",
    "styles/base.css",
    "styles/topology.css",
    "styles/widgets.css",
    "topology/actions/controls.js",
    "topology/actions/dialog.js",
    "topology/actions/questions.js",
    "topology/components.js",
    "topology/findings.js",
    "topology/graph/layout.js",
    "topology/graph/view.js",
    "topology/measures.js",
    "topology/page.js",
    "topology/streams.js",
    "topology/tabs/configuration.js",
    "topology/tabs/errors.js",
    "topology/tabs/failures.js",
    "topology/tabs/logs.js",
    "topology/tabs/overview.js",
    "topology/tabs/own-metrics.js",
    "topology/tabs/tasks.js",
    "topology/tabs/tuples.js",
    "vendor/dagre.LICENSE.txt",
    "vendor/dagre.js",
    "widgets/chart.js",
    "widgets/icon.js",
    "widgets/panel.js",
    "widgets/table.js",
    "widgets/text.js",
];

/// The page at `/`, and its files. It keeps its own addresses after `#`, so it needs no other route.
pub(crate) fn router() -> Router {
    Router::new()
        .route("/", get(async || file("index.html", INDEX)))
        .route("/assets/{*path}", get(asset))
}

async fn asset(Path(wanted): Path<String>) -> Response {
    match ASSETS.iter().find(|(path, _)| *path == wanted) {
        Some((path, text)) => file(path, text),
        None => (StatusCode::NOT_FOUND, "the console has no such file\n").into_response(),
    }
}

fn file(path: &str, text: &'static str) -> Response {
    let content_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    (headers, text).into_response()
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    use super::ASSETS;

    fn files_in(folder: &Path) -> Vec<PathBuf> {
        let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
    }

    #[test]
    fn every_file_that_a_browser_can_ask_for_is_embedded() {
        let web = Path::new(env!("CARGO_MANIFEST_DIR")).join("web");
        let mut missing = files_in(&web);
        missing.retain(|file| {
            file.extension().is_some_and(|it| it == "js" || it == "css" || it == "svg")
                && !ASSETS.iter().any(|(path, _)| web.join(path) == *file)
        });
        assert!(missing.is_empty(), "add these to ASSETS: {missing:?}");
    }
}
