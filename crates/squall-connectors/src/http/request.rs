//! From a record to its request.

use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Url};
use squall::{Fields, Tuple, Value};

use super::Settings;
use super::secrets::Secrets;
use super::template::{Syntax, Template, write_percent};
use crate::expression::text_of;
use crate::settings::hint;
use crate::{SetupError, json};

const METHODS: [&str; 6] = ["POST", "PUT", "PATCH", "GET", "HEAD", "DELETE"];

#[derive(Clone)]
pub(super) struct Blueprint {
    method: Method,
    url: Template,
    headers: Vec<(HeaderName, Template)>,
    body: Body,
    /// The scheme, host and port, which are all of the URL that may be shown.
    pub(super) server: Url,
    pub(super) secrets: Secrets,
}

#[derive(Clone)]
enum Body {
    Absent,
    RecordAsJson,
    RecordAsForm,
    Template(Template),
}

impl Blueprint {
    pub(super) fn new(settings: &Settings, input: &Fields) -> Result<Self, SetupError> {
        let wrong = |setting: &'static str| move |why| SetupError::in_setting(setting, why);
        let method = method(settings.method.as_deref()).map_err(wrong("method"))?;
        let url =
            Template::parse(settings.url.trim(), Syntax::Percent, input).map_err(wrong("url"))?;
        let server = server(&url).map_err(wrong("url"))?;
        let mut headers = Vec::new();
        for (name, value) in &settings.headers.0 {
            // A header with its colon in the wrong place has its secret in its name.
            let unfit = "a name may have only letters, digits and dashes";
            let parsed =
                HeaderName::try_from(name).map_err(|_| wrong("headers")(unfit.to_owned()))?;
            let value = header(&parsed, value, input)
                .map_err(|why| SetupError::in_setting(format!("headers.{name}"), why))?;
            headers.push((parsed, value));
        }
        let content_type = headers.iter().find(|(name, _)| name == CONTENT_TYPE);
        let syntax = content_type.map_or(Syntax::Json, |(_, value)| syntax_of(&value.literals[0]));
        let body = body(settings.body.as_deref(), &method, syntax, input).map_err(wrong("body"))?;
        let secret_headers = headers.iter().filter(|(name, _)| name != CONTENT_TYPE);
        let templates = secret_headers.map(|(_, value)| value).chain([&url]);
        let secrets = Secrets::among(templates.flat_map(|template| &template.literals), &server);
        Ok(Self { method, url, headers, body, server, secrets })
    }

    pub(super) fn has_own_url_for_each_record(&self) -> bool {
        self.url.has_holes()
    }

    pub(super) fn request(&self, client: &Client, input: &Tuple) -> Result<RequestBuilder, String> {
        let url = self.url.render(input).and_then(|url| parse_url(&url));
        let request =
            client.request(self.method.clone(), url.map_err(|why| format!("url: {why}"))?);
        let mut headers = HeaderMap::new();
        for (name, template) in &self.headers {
            let value = template.render(input).and_then(|text| header_value(&text));
            headers.append(name, value.map_err(|why| format!("header {name}: {why}"))?);
        }
        let Some(body) = self.body_for(input).map_err(|why| format!("body: {why}"))? else {
            return Ok(request.headers(headers));
        };
        headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        Ok(request.headers(headers).body(body))
    }

    fn body_for(&self, input: &Tuple) -> Result<Option<Vec<u8>>, String> {
        let mut body = Vec::new();
        match &self.body {
            Body::Absent => return Ok(None),
            Body::RecordAsJson => json::write_tuple(&mut body, input)?,
            Body::RecordAsForm => body = form(input)?.into(),
            Body::Template(template) => body = template.render(input)?.into(),
        }
        Ok(Some(body))
    }
}

fn method(name: Option<&str>) -> Result<Method, String> {
    let name = name.unwrap_or("POST").to_uppercase();
    let known = name.parse().ok().filter(|_| METHODS.contains(&name.as_str()));
    known.ok_or_else(|| format!("there is no method {name:?}; {}", hint(&name, METHODS)))
}

fn server(url: &Template) -> Result<Url, String> {
    let start = url.literals[0].split_once("://");
    let Some((_, rest)) =
        start.filter(|(scheme, _)| ["http", "https"].contains(&&*scheme.to_lowercase()))
    else {
        return Err("it must begin with http:// or https://".to_owned());
    };
    if url.has_holes() && !rest.trim_start_matches(['/', '\\']).contains(['/', '?']) {
        return Err("a record may not choose the server; put {{ }} in the path or the query".into());
    }
    parse_url(&parse_url(&url.sample("x".into())?)?.origin().ascii_serialization())
}

fn parse_url(text: &str) -> Result<Url, String> {
    const MAX_BYTES: usize = 60_000;
    // These lead to another path, however they are escaped.
    let path = text.split('?').next().unwrap_or_default();
    if path.split('/').any(|segment| segment == "." || segment == "..") {
        return Err("a part of the path is \".\" or \"..\"".to_owned());
    }
    if text.len() > MAX_BYTES {
        return Err(format!("it is longer than {MAX_BYTES} bytes"));
    }
    Url::parse(text).map_err(|why| format!("it is not a URL: {why}"))
}

fn header(name: &HeaderName, value: &str, input: &Fields) -> Result<Template, String> {
    let template = Template::parse(value.trim(), Syntax::Plain, input)?;
    if name == CONTENT_LENGTH || name == TRANSFER_ENCODING {
        return Err("it follows from the body, and cannot be set".to_owned());
    }
    if name == CONTENT_TYPE && template.has_holes() {
        return Err("it decides how the body is escaped, so it cannot depend on the record".into());
    }
    header_value(&template.sample(Value::Null)?).map(|_| template)
}

fn header_value(text: &str) -> Result<HeaderValue, String> {
    const MAX_BYTES: usize = 16 << 10;
    if text.len() > MAX_BYTES {
        return Err(format!("it is longer than {MAX_BYTES} bytes"));
    }
    let mut value = HeaderValue::from_bytes(text.as_bytes())
        .map_err(|_| "it has a line break or another control character")?;
    value.set_sensitive(true);
    Ok(value)
}

fn syntax_of(content_type: &str) -> Syntax {
    let kind = content_type.split(';').next().unwrap_or_default().trim().to_lowercase();
    match kind.as_str() {
        "application/x-www-form-urlencoded" => Syntax::Percent,
        _ if kind.ends_with("json") => Syntax::Json,
        _ if kind.ends_with("xml") || kind.ends_with("html") => Syntax::Xml,
        _ => Syntax::Plain,
    }
}

fn body(
    source: Option<&str>,
    method: &Method,
    syntax: Syntax,
    input: &Fields,
) -> Result<Body, String> {
    let template = match (source, syntax) {
        (Some(""), _) => return Ok(Body::Absent),
        (Some(source), _) => Template::parse(source, syntax, input)?,
        (None, _) if matches!(*method, Method::GET | Method::HEAD | Method::DELETE) => {
            return Ok(Body::Absent);
        }
        (None, Syntax::Json) => return Ok(Body::RecordAsJson),
        (None, Syntax::Percent) => return Ok(Body::RecordAsForm),
        (None, _) => return Err("this Content-Type needs a body".to_owned()),
    };
    if syntax == Syntax::Json {
        // Several values are allowed, for the servers that take one on each line.
        let sample = template.sample("~".into())?;
        let mut values =
            serde_json::Deserializer::from_str(&sample).into_iter::<serde::de::IgnoredAny>();
        if let Some(why) = values.find_map(Result::err) {
            return Err(format!(
                "it is not JSON ({why}); mend it, or set a Content-Type header such as text/plain"
            ));
        }
    }
    Ok(Body::Template(template))
}

fn form(input: &Tuple) -> Result<String, String> {
    let mut form = String::new();
    for (name, value) in input.fields().iter().zip(input.iter()) {
        form.push_str(if form.is_empty() { "" } else { "&" });
        write_percent(&mut form, name);
        form.push('=');
        write_percent(&mut form, &text_of(&value.to_value())?);
    }
    Ok(form)
}
