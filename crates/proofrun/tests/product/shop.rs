//! A small shop, whose data lasts until it is started again. Each named change makes another build of it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};

const PRODUCTS: [(&str, u32); 3] = [("Blue mug", 12), ("Teapot", 30), ("Cereal bowl", 9)];
const TIPS: [&str; 3] = ["Warm the pot first", "Wash by hand", "Dry upside down"];

pub(crate) struct Shop {
    pub url: String,
    data: Arc<Mutex<Data>>,
}

#[derive(Default)]
struct Data {
    changes: Vec<&'static str>,
    cart: Vec<usize>,
    notes: Vec<String>,
    requests: Vec<String>,
}

impl Shop {
    pub(crate) async fn start(changes: &[&'static str]) -> Self {
        let notes = ["Restock the glaze", "Fire the kiln"].map(str::to_owned).to_vec();
        let data =
            Arc::new(Mutex::new(Data { changes: changes.to_vec(), notes, ..Data::default() }));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let routes = axum::Router::new().fallback(answer).with_state(data.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
        Self { url, data }
    }

    /// Each a method and a path.
    pub(crate) fn requests(&self) -> Vec<String> {
        self.data.lock().unwrap().requests.clone()
    }
}

async fn answer(
    State(data): State<Arc<Mutex<Data>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let data = &mut *data.lock().unwrap();
    data.requests.push(format!("{method} {}", uri.path()));
    let sent = format!("{body}&{}", uri.query().unwrap_or_default());
    let sent: HashMap<_, _> = url::form_urlencoded::parse(sent.as_bytes()).collect();
    let changes = data.changes.clone();
    let has = |change| changes.contains(&change);
    let either = |change, new: &'static str, old: &'static str| if has(change) { new } else { old };
    let number = || sent["id"].parse::<usize>().unwrap();
    let post = |action: &str, id: usize, label: &str| {
        format!(
            "<form method=post action={action}><input type=hidden name=id value={id}><button>{label}</button></form>"
        )
    };
    let content = match (method.as_str(), uri.path()) {
        ("GET", "/") => {
            let word = sent
                .get("q")
                .filter(|_| !has("search ignored"))
                .map(|it| it.to_lowercase())
                .unwrap_or_default();
            let found =
                PRODUCTS.iter().enumerate().filter(|(_, it)| it.0.to_lowercase().contains(&word));
            let tag = either("restyled", "div", "li");
            let add = either("reworded", "Put in basket", "Add to cart");
            let item = |(id, (name, price)): (usize, &(&str, u32))| {
                format!(
                    "<{tag}><h3>{name}</h3><p>${price}.00</p>{}</{tag}>",
                    post("/cart", id, add)
                )
            };
            format!(
                "<h1>Shop</h1><form><input name=q aria-label=Search><button>Go</button></form><ul>{}</ul>",
                found.map(item).collect::<String>()
            )
        }
        ("POST", "/cart") => {
            data.cart.push(number());
            return Redirect::to("/").into_response();
        }
        ("GET", "/cart") => {
            let prices = data.cart.iter().map(|&id| PRODUCTS[id].1);
            let total: u32 =
                if has("total wrong") { prices.max().unwrap_or(0) } else { prices.sum() };
            let rows: String =
                data.cart.iter().map(|&id| format!("<li>{}</li>", PRODUCTS[id].0)).collect();
            format!(
                "<h1>Cart</h1><ul>{rows}</ul><p>{}: ${total}.00</p>",
                either("reworded", "To pay", "Total")
            )
        }
        ("GET", "/notes") => {
            let item = |(id, note): (usize, &String)| {
                format!("<li>{note} {}</li>", post("/notes/delete", id, "Delete"))
            };
            let items: String = data.notes.iter().enumerate().map(item).collect();
            format!(
                "<h1>Notes</h1><form method=post><label>Note <input name=note required></label><button>Save</button></form><ul>{items}</ul>"
            )
        }
        ("POST", "/notes") => {
            data.notes.extend(Some(sent["note"].to_string()).filter(|_| !has("save lost")));
            format!("<p>{}</p>", either("reworded", "Thanks, we have it", "Saved"))
        }
        ("POST", "/notes/delete") => {
            if !has("delete ignored") && number() < data.notes.len() {
                data.notes.remove(number());
            }
            return Redirect::to("/notes").into_response();
        }
        ("GET", "/enter") => {
            return ([("set-cookie", "user=ada")], Html("Welcome back")).into_response();
        }
        ("GET", "/account") if !has("account fails") => "<h1>Ada</h1>".to_owned(),
        ("GET", path @ ("/about" | "/account")) if has("about fails") || path == "/account" => {
            return (StatusCode::INTERNAL_SERVER_ERROR, Html("Sorry")).into_response();
        }
        ("GET", "/about") => format!(
            "<h1>About</h1><p>Since {}</p><p>{}</p>",
            either("year lost", "undefined", "1998"),
            either("reworded", "Thrown by hand", "Made by hand")
        ),
        ("GET", "/help" | "/support") if uri.path() == either("moved", "/support", "/help") => {
            format!(
                "<h1>Help</h1><button onclick='{}'>Opening hours</button><p id=hours hidden>{}</p>",
                either("button dead", "", "hours.hidden = false"),
                either("reworded", "Mornings only", "Open in the morning")
            )
        }
        ("GET", "/press") if !has("press removed") => {
            "<h1>Press</h1><p>Write to us</p><p>We answer soon</p>".to_owned()
        }
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    let own_links = match headers.contains_key("cookie") {
        true => "<a href=/account>Account</a> <a href=/leave>Log out</a>",
        false => "",
    };
    let style = match uri.path() {
        "/" if has("prices hidden") => "li p { display: none }",
        "/about" if has("year faint") => "h1 + p { color: snow }",
        "/notes" if has("notes wide") => "ul { width: 3000px }",
        "/press" if has("press unstyled") => "",
        _ => either("restyled", "body { color: white; background: navy }", "h1 { margin: 1em }"),
    };
    Html(format!( "<!doctype html><link rel=icon href='data:,'><style>{style}</style><nav>{own_links} <a href=/>Shop</a> <a href=/cart>Cart</a> <a href=/notes>Notes</a> <a href=/about>About</a> <a href={}>Help</a> {} <a href=/missing>Old</a></nav><main>{content}</main><aside>{}</aside><footer>Visit #{}</footer>",
        either("moved", "/support", "/help"),
        either("press removed", "", "<a href=/press>Press</a>"),
        TIPS[data.requests.len() * 7 / 3 % 3],
        1_000 + data.requests.len(),
    ))
    .into_response()
}
